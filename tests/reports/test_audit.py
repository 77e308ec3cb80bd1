import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import gpusmote
from gpusmote import NDO, SMOTE, SMOTER, CrossoverSMOTE, FastSMOTE, RandomOverSampler, audit
from gpusmote.reports.audit import _distance

rng, N = np.random.default_rng(0), 3000
LOAN = rng.lognormal(8, 1, N)
X = pd.DataFrame(
    {
        "<i>loan</i>": LOAN,
        "balance": LOAN * rng.random(N),
        "term": rng.choice([36, 60], N),
        "age": rng.integers(18, 80, N),
        "shop": rng.choice([*"abc", None], N),
        "tags": [[1]] * N,
    }
)
y = pd.Series(np.where(np.arange(N) % 5 == 0, "late", "paid"))


def test_real_cells_pass():
    found = audit(CrossoverSMOTE(random_state=0), X, y)
    assert found.verdict == "The new rows could be real." and abs(found.realism_auc - 0.5) < 0.1
    assert not found.out_of_range and not found.broken_rules and found.copies < 0.4
    assert (found.column_kinds["term"], found.n_real) == ("flag", 600)


def test_copies_are_counted():
    found = audit(RandomOverSampler(random_state=0), X, y)
    assert found.copies == 1 and "most are copies" in found.verdict


def test_drift_and_broken_rules_are_found():
    found = audit(FastSMOTE(random_state=0), X, y)
    new = FastSMOTE(random_state=0).fit(X, y).sample()[0]
    assert found.drift["balance"] > 0.3 > 0.1 > found.drift["term"] and found.realism_auc > 0.85
    expected = (new.balance > new["<i>loan</i>"]).mean()
    assert found.broken_rules["balance", "<i>loan</i>"] == pytest.approx(expected, abs=0.1)
    assert "break a rule" in found.verdict and "balance <= <i>loan</i>" in str(found)
    assert "&lt;i&gt;loan" in found._repr_html_() and "<i>" not in found._repr_html_()


def test_values_out_of_range(place):
    values, labels = place.put(X[["balance", "age"]].to_numpy()), place.put(y == "late")
    found = audit(NDO(clip=False, random_state=0), values, labels)
    assert 0 < found.out_of_range[0] < 0.2 and found.copies == 0


def test_distances_are_the_usual_ones():
    real, new = rng.normal(size=200), rng.normal(0.5, 2, 70)
    assert _distance(real, new, False) == pytest.approx(stats.ks_2samp(real, new).statistic)
    assert _distance(np.array([0, 0, 1, 2.0]), np.array([0, np.nan]), True) == 0.5


def test_a_large_table_is_sampled(monkeypatch):
    sizes, fit = [], SMOTE.fit
    monkeypatch.setattr(SMOTE, "fit", lambda self, X, y: sizes.append(len(y)) or fit(self, X, y))
    values = sparse.random_array((200_000, 5), density=0.5, random_state=0)
    found = audit(
        SMOTE(sampling_strategy={1: 10**5}), values, np.arange(200_000) % 9 == 0, max_rows=600
    )
    assert sizes == [2200] and found.n_real == 600


def test_chains_and_other_libraries():
    peer = pytest.importorskip("imblearn.over_sampling")
    numbers = X[["balance", "term"]].astype(float)
    for sampler in (
        gpusmote.SMOTETomek(),
        peer.SMOTE(),
        gpusmote.Chain(gpusmote.TomekLinks(), NDO()),
    ):
        found = audit(sampler, numbers, y)
        assert found.n_new > 1000 and found.copies < 0.05


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_too_little_to_judge():
    assert "too few real rows" in audit(RandomOverSampler(), X[:40], y[:40]).verdict
    for sampler in (gpusmote.RandomUnderSampler(), SMOTE(sampling_strategy={})):
        with pytest.raises(ValueError, match="nothing to audit"):
            audit(sampler, X, y)


def test_a_sampler_of_other_targets_is_refused_with_the_way_out():
    X = np.random.default_rng(0).lognormal(size=(200, 2))
    with pytest.raises(ValueError, match="SMOTER takes no classes"):
        audit(SMOTER(), X, X[:, 0])
