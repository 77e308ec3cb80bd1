"""Input that is probably a mistake gives one warning that names it. Clean input gives none."""

import warnings

import numpy as np
import pandas as pd
import pytest

from gpusmote import ADASYN, SMOTE, CrossoverSMOTE, FastSMOTE, RandomOverSampler
from tests.catalogue import imbalanced, samplers

VALUES, y = imbalanced((900, 100))
FRAME, rng = pd.DataFrame(VALUES, columns=list("abcd")), np.random.default_rng(0)


def said(sampler, X, labels=y):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        sampler.fit_resample(X, labels)
    assert all(warning.filename == __file__ for warning in caught)
    return [str(warning.message) for warning in caught]


def as_polars(frame):
    return pytest.importorskip("polars").from_pandas(frame)


def says(words, *arguments):
    (message,) = said(*arguments)
    return words in message


@samplers(lambda entry: entry.name not in ("KMeansSMOTE", "SMOTERSB"))
def test_clean_input(entry):
    frame = FRAME.assign(
        postcode=[f"{code:05}" for code in np.random.default_rng(0).integers(0, 10**5, 1000)],
        grade=np.array(list("12345"))[np.arange(1000) % 5],
        level=pd.Categorical(VALUES[:, 0].round(1).astype(str)),
        amount=(VALUES[:, 1] * 300).round(),
        day=pd.date_range("2020-01-01", periods=1000),
    ).sample(frac=1, random_state=0)
    assert said(entry.make(), frame, pd.Series(y)[frame.index]) == []


@pytest.mark.parametrize("container", [pd.DataFrame, as_polars, np.asarray])
@pytest.mark.parametrize("spelling", ["{:.2f}", " {:.0f}"])
def test_numbers_stored_as_text(container, spelling):
    X = container(FRAME.assign(total=[" ", *map(spelling.format, VALUES[1:, 0] * 900)]))
    assert says("numbers stored as text in column", SMOTE(), X)
    assert said(SMOTE(categorical_features=[4]), X) == said(RandomOverSampler(), X) == []


@pytest.mark.parametrize(
    "ids", [np.arange(1000), 5e6 - 997 * np.arange(1000), rng.permutation(1200)]
)
def test_a_row_counter(place, ids):
    X, labels = place.put(np.c_[VALUES, ids[:1000]]), place.put(y)
    assert says("row counter or an id in column 4", SMOTE(), X, labels)
    assert said(SMOTE(categorical_features=[4]), X, labels) == said(FastSMOTE(), X, labels) == []


@pytest.mark.parametrize("sampler", [SMOTE(), CrossoverSMOTE(k_neighbors=5)])
def test_repeated_rows(place, sampler):
    X, labels = (place.put(part[:200].repeat(10, axis=0)) for part in (VALUES, y))
    assert says("Class 1 repeats its rows", sampler, X, labels)


def test_indexes_in_another_order():
    shuffled = FRAME.sample(frac=1, random_state=0)
    assert says("another order", FastSMOTE(), shuffled, pd.Series(y))
    assert said(FastSMOTE(), shuffled, pd.Series(y, np.arange(1000) + 5)) == []


@samplers()
def test_a_one_row_class(entry):
    sampler = entry.make(sampling_strategy={2: 50})
    assert says("Class 2 has 1 row(s): it is copied", sampler, VALUES, np.r_[2, y[1:]])


def test_many_classes_give_one_warning():
    labels = np.r_[np.zeros(200), 1 + np.arange(800) // 4].astype(int)
    assert says("So it is with 197 more", ADASYN(), VALUES, labels)
    assert says("looks continuous", SMOTE(), VALUES, (VALUES[:, 0] * 200).round())
    assert said(FastSMOTE(), VALUES, labels) == []
