"""RandomUnderSampler on Dask, alone and in chains."""

import pytest

from gpusmote import SMOTE, SMOTEENN, Chain, FastSMOTE, NearMiss, RandomUnderSampler, TomekLinks
from tests.dask.tables import check, cut, fit_resample, mixed_table, numbers


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("gpusmote.samplers.under.random.BLOCK_RANKS", 16)


def cutter(sizes, **parameters):
    return RandomUnderSampler(
        sampling_strategy=lambda y: dict(
            zip(sorted(set(y), key=list(y).count), sizes, strict=True)
        ),
        random_state=0,
        **parameters,
    )


@pytest.mark.parametrize("data", [numbers, mixed_table])
@pytest.mark.parametrize(
    "sampler",
    [
        RandomUnderSampler(random_state=0),
        cutter([1, 1, 2]),
        cutter([20, 40, 200], replacement=True),
        Chain(cutter([20, 40, 90]), FastSMOTE(random_state=0)),
        Chain(SMOTE(sampling_strategy="minority", random_state=0), cutter([9, 9, 9])),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_rows_are_those_in_memory(sampler, data):
    check(sampler, *map(cut, data()))


def test_nothing_is_gathered():
    check(RandomUnderSampler(random_state=0), *map(cut, numbers()), gather_limit=0)


class Subclass(RandomUnderSampler):
    """It may have changed the rule."""


@pytest.mark.parametrize(
    "sampler", [NearMiss(), SMOTEENN(), Chain(RandomUnderSampler(), TomekLinks()), Subclass()]
)
def test_the_others_are_refused_before_any_work(sampler):
    with pytest.raises(ValueError, match="hold them all"):
        fit_resample(sampler, None, None)
