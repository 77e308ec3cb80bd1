"""balanced_batches, against the table that fit_resample writes."""

import pickle
import subprocess
import sys
import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import SGDClassifier
from sklearn.neighbors import NearestNeighbors

import gpusmote
from gpusmote import SMOTE, Chain, RandomOverSampler, RandomUnderSampler, balanced_batches
from tests.catalogue import imbalanced, same_bits, samplers

X, y = imbalanced()


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("gpusmote.batches.MOST_BLOCK_BYTES", 5000)


def batches_of(sampler, X=X, y=y, batch_size=16, random_state=0):
    return balanced_batches(sampler, X, y, batch_size=batch_size, random_state=random_state)


def joined(batches, get=np.asarray):
    return [np.concatenate(list(map(get, parts))) for parts in zip(*batches, strict=True)]


def labelled(X, y):
    return Counter(map(tuple, np.column_stack([X, y]).tolist()))


@samplers()
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_first_epoch_is_the_resampled_table(entry):
    assert labelled(*joined(batches_of(entry.make()))) == labelled(*entry.make().fit_resample(X, y))


@pytest.mark.parametrize("kind", [SMOTE, gpusmote.FastSMOTE, gpusmote.NDO, gpusmote.LeafSMOTE])
def test_later_epochs_continue_each_class_s_rows(place, kind):
    """Few new rows draw few donors, but later epochs need the neighbours of all."""
    batches = batches_of(
        kind(sampling_strategy={1: 41, 2: 30}, random_state=3), *map(place.put, (X, y))
    )
    epochs = [labelled(*joined(batches, place.get)) for _ in range(4)]
    longer = kind(sampling_strategy={1: 140, 2: 125}, random_state=3)
    X_new, y_new = (rows[len(y) :] for rows in place.resample(longer, X, y))
    for number, epoch in enumerate(epochs):
        at = [number, *range(100 + 5 * number, 105 + 5 * number)]
        assert epoch == labelled(X, y) + labelled(X_new[at], y_new[at])


@pytest.mark.parametrize("kind", [gpusmote.FastSMOTE, gpusmote.CrossoverSMOTE])
def test_blocks_that_lack_some_classes(place, kind):
    rows, labels = imbalanced((200, *[12] * 8))
    rows = (rows * 100).astype(np.int16)
    sampler = kind(sampling_strategy={c: 13 + c % 3 for c in range(1, 9)}, random_state=0)
    batches = batches_of(sampler, place.put(rows), place.put(labels), 4)
    assert labelled(*joined(batches, place.get)) == labelled(*place.resample(sampler, rows, labels))


@pytest.mark.parametrize("sampler", [SMOTE(), SMOTE(sampling_strategy=0.01)], ids=repr)
def test_one_block_is_shuffled_and_is_no_view_of_the_input(sampler):
    rows, labels = np.arange(40.0)[:, None], np.arange(40) < 10
    ((batch, _),) = batches_of(sampler, rows, labels, 100)
    assert not np.shares_memory(batch, rows) and (np.diff(batch[:, 0]) < 0).sum() > 10


@pytest.mark.parametrize("batch_size", [1, 7, 120, 360, 10**12])
def test_sizes(batch_size):
    batches = batches_of(SMOTE(), batch_size=batch_size)
    sizes = [len(labels) for _, labels in batches]
    assert len(sizes) == len(batches) and sum(sizes) == 360 and set(sizes[:-1]) <= {batch_size}


def test_batches_mix_classes_and_real_rows_from_first_to_last():
    rare = np.arange(10_000) < 500  # sorted, so only shuffling can mix them
    rows = np.arange(10_000.0)[:, None]
    sampler = SMOTE(sampling_strategy=0.25, continuous_features="all")
    X_all, y_all = joined(batches_of(sampler, rows, rare, 25))
    for part, labels in zip(np.split(X_all[:, 0], 5), np.split(y_all, 5), strict=True):
        assert labels.mean() == pytest.approx(0.2, abs=0.02)
        assert (part % 1 > 0).mean() == pytest.approx(1875 / 11_875, abs=0.01)
        assert part[~labels].mean() == pytest.approx(5250, rel=0.06)
    assert y_all.reshape(-1, 25).sum(axis=1).max() < 18


def test_the_seed_repeats_every_epoch_and_leaves_the_sampler_alone():
    sampler = SMOTE()
    first, second, other = (batches_of(sampler, random_state=seed) for seed in (5, 5, 6))
    epochs = [joined(first)[0] for _ in range(3)]
    assert all(same_bits(epoch, joined(second)[0]) for epoch in epochs)
    assert not same_bits(epochs[0], joined(other)[0])
    first.set_epoch(1)
    assert same_bits(joined(pickle.loads(pickle.dumps(first)))[0], epochs[1])
    assert vars(sampler) == vars(SMOTE())


def test_later_rows_lie_between_neighbours_in_another_order():
    batches = batches_of(SMOTE(k_neighbors=1, sampling_strategy={2: 27}))
    own = X[y == 2]
    steps = own[NearestNeighbors().fit(own).kneighbors(n_neighbors=1)[1][:, 0]] - own
    orders = set()
    for _ in range(10):
        X_all, y_all = joined(batches)
        orders.add(X_all[y_all == 0].tobytes())
        for row in X_all[y_all == 2]:
            gaps = (row - own) / steps
            assert (np.ptp(gaps, axis=1) < 1e-6).any()
    assert len(orders) == 10


@pytest.mark.parametrize(
    "sampler",
    [
        RandomUnderSampler(random_state=0),
        RandomUnderSampler(random_state=0, replacement=True),
        gpusmote.TomekLinks(),
        Chain(RandomUnderSampler(sampling_strategy=0.5, random_state=0), SMOTE(random_state=0)),
        SMOTE(sampling_strategy=0.01),
    ],
    ids=repr,
)
def test_samplers_that_drop_rows_or_add_none(place, sampler):
    batches = batches_of(sampler, place.put(X), place.put(y))
    assert labelled(*joined(batches, place.get)) == labelled(*place.resample(sampler, X, y))


@pytest.mark.parametrize("sampler", [gpusmote.SMOTEENN(), gpusmote.SMOTERSB()], ids=repr)
def test_samplers_that_cannot_make_fresh_rows_say_so(sampler):
    with pytest.warns(UserWarning) as warnings:
        batches = batches_of(sampler)
    assert any("every epoch has the same" in str(warning.message) for warning in warnings)
    assert labelled(*joined(batches)) == labelled(*joined(batches))


@pytest.mark.parametrize("name", ["pandas", "polars", "arrow", "list", "coo", "fortran", "torch"])
@pytest.mark.parametrize("sampler", [SMOTE(), RandomUnderSampler()], ids=repr)
def test_containers_hold_the_same_rows(name, sampler):
    frame, need = pd.DataFrame(X, columns=list("abcd")), pytest.importorskip
    data, labels = {
        "pandas": lambda: (frame, pd.Series(y)),
        "polars": lambda: (need("polars").DataFrame(X), need("polars").Series(y)),
        "arrow": lambda: (need("pyarrow").table(frame), need("pyarrow").array(y)),
        "list": lambda: (X.tolist(), y.tolist()),
        "coo": lambda: (sparse.coo_matrix(X), pd.Index(y)),
        "fortran": lambda: (np.asfortranarray(X), y),
        "torch": lambda: map(need("torch").tensor, (X, y)),
    }[name]()
    batches = list(batches_of(sampler, data, labels))
    assert {tuple(map(type, batch)) for batch in batches} == {(type(data), type(labels))}
    found = joined(
        batches, lambda part: np.asarray(part.toarray() if sparse.issparse(part) else part)
    )
    assert labelled(*found) == labelled(*joined(batches_of(sampler)))


def test_texts_images_and_one_hot_labels():
    texts = [f"class {label}" for label in y]
    for words, labels in batches_of(RandomOverSampler(), texts, np.eye(3)[y]):
        assert words == [f"class {label}" for label in labels.argmax(axis=1)]
    assert next(iter(batches_of(SMOTE(), X.reshape(-1, 2, 1, 2))))[0].shape == (16, 2, 1, 2)


def test_the_balanced_table_is_never_held():
    rows, labels = np.random.default_rng(0).random((4000, 100)), np.arange(4000) < 40
    tracemalloc.start()
    try:
        n_rows = sum(len(part) for part, _ in batches_of(SMOTE(), rows, labels))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert n_rows == 7920 and peak < rows.nbytes / 3


def test_partial_fit_learns_the_rare_class():
    rows, labels = imbalanced((2000, 30), width=8)
    model, batches = (
        SGDClassifier(random_state=0, average=True),
        batches_of(SMOTE(), rows, labels, 500),
    )
    for batch in [*batches, *batches]:
        model.partial_fit(*batch, classes=[0, 1])
    assert model.predict(rows[labels == 1]).mean() > 0.7


@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*fork.*")
def test_a_loader_s_workers_share_each_epoch(persistent):
    torch = pytest.importorskip("torch")
    batches, alone = (batches_of(SMOTE(), torch.tensor(X), torch.tensor(y)) for _ in range(2))
    for n_workers in (2, 0, 3):
        keep = persistent and n_workers > 0
        loader = torch.utils.data.DataLoader(
            batches, batch_size=None, num_workers=n_workers, persistent_workers=keep
        )
        for _ in range(2):
            torch.manual_seed(0)  # the epoch must not hang on the workers' seeds
            epoch = list(loader)
            assert len(epoch) == len(loader)
            assert labelled(*joined(epoch)) == labelled(*joined(alone))


def test_batches_from_before_torch_was_imported_are_refused_by_a_loader(monkeypatch):
    torch = pytest.importorskip("torch")
    batches_of(SMOTE())
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "torch")
        early = batches_of(SMOTE())
    with pytest.raises(TypeError, match="import torch before"):
        list(torch.utils.data.DataLoader(early, batch_size=None))


def test_torch_is_not_imported():
    program = (
        "import sys, gpusmote as g\n"
        "list(g.balanced_batches(g.RandomOverSampler(), [1, 2, 3], [0, 0, 1], batch_size=2))\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "batch_size must be"),
        ({"random_state": "a"}, "random_state must be"),
        ({"sampler": SMOTE}, "must be a gpusmote sampler"),
        ({"y": y[1:]}, "y has 184 labels"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        batches_of(**{"sampler": SMOTE(), **options})
