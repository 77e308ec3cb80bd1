"""X of more dimensions than two, and of one."""

import numpy as np
import pandas as pd
import pytest

from gpusmote import SMOTE, FastSMOTE, LeafSMOTE, RandomOverSampler, RandomUnderSampler
from tests.dask.tables import check, cut, numbers

pytestmark = pytest.mark.usefixtures("in_this_thread")
X, y = numbers()


@pytest.mark.parametrize("kind", [FastSMOTE, SMOTE, RandomUnderSampler])
def test_images_cut_along_every_axis(kind):
    images = np.stack([X, X > 0, -X], axis=1).reshape(-1, 3, 2, 2)
    images[::7, 0, 1] = np.nan
    check(kind(random_state=0), cut(images).rechunk({1: 2, 3: 1}), cut(y))


@pytest.mark.parametrize("kind", [RandomOverSampler, RandomUnderSampler])
@pytest.mark.parametrize("make", [np.array, pd.Series])
def test_texts(kind, make):
    check(kind(random_state=0), cut(make([f"row {row}" for row in range(len(y))])), cut(y))


@pytest.mark.parametrize("kind", [SMOTE, LeafSMOTE])
def test_embeddings(kind):
    rows = X / np.linalg.norm(X, axis=1, keepdims=True)
    check(kind(metric="cosine", random_state=0), cut(rows), cut(y))
