"""A sampler that was fitted by fit_resample, as in a pipeline, saves none of its training rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from tests.catalogue import imbalanced, same_bits, samplers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@samplers()
def test_no_cell_is_saved(place, entry):
    X, y = imbalanced((120, 40, 1))
    sampler = entry.make()
    X_res, _ = place.resample(sampler, X, y)
    saved = pickle.dumps(sampler)
    assert not any(cell.tobytes() in saved for cell in X.ravel())
    assert same_bits(place.get(sampler.sample()[0]), X_res[len(X) :])

    loaded = pickle.loads(saved)
    assert same_bits(place.get(loaded.sample_indices_), place.get(sampler.sample_indices_))
    assert loaded.column_kinds_ == sampler.column_kinds_
    for method in (loaded.sample, loaded.parents):
        with pytest.raises(NotFittedError, match="Call fit"):
            method()
    assert same_bits(place.resample(loaded, X, y)[0], X_res)


@samplers()
def test_nor_any_text_or_category(entry):
    X, y = imbalanced()
    names = [f"patient {row}" for row in range(len(y))]
    sampler = entry.make()
    sampler.fit_resample(pd.DataFrame(X).assign(name=names, level=pd.Categorical(names)), y)
    assert b"patient" not in pickle.dumps(sampler)
    assert b"patient" in pickle.dumps(sampler.fit(np.c_[X.astype(object), names], y))
