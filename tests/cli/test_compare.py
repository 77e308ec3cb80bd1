import pyarrow.csv
import pytest
from joblib import parallel_config
from threadpoolctl import threadpool_limits

from tests.cli.tables import mixed_table


@pytest.fixture
def compare(command):
    pyarrow.csv.write_csv(mixed_table(), "in.csv")
    with threadpool_limits(1), parallel_config("sequential"):
        yield lambda *options: command("compare", "in.csv", "--target", "label", *options)


def test_a_sample_of_a_mixed_file(compare):
    status, out, err = compare("--folds", 2, "--max-rows", 200, "--groups", "day")
    assert not status, err
    assert "200 random rows of 365" in out and "CrossoverSMOTE, ratio 1" in out
    assert out.splitlines()[-1].startswith(("Do not resample", "Use "))
    assert out.count("could not run") == 1  # the threshold, with three classes


@pytest.mark.parametrize(
    ("options", "cause"), [("--groups dya", "Did you mean 'day'"), ("--folds 99", "too few")]
)
def test_a_mistake_is_one_line(compare, options, cause):
    status, _, err = compare(*options.split())
    assert status == 1 and cause in err and err.count("\n") == 1
