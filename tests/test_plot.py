"""What the pictures hold, read back from their artists."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from gpusmote import SMOTE, FastSMOTE
from tests.emulator import ledger

matplotlib = pytest.importorskip("matplotlib")
matplotlib.use("Agg")

from matplotlib import dates, pyplot  # noqa: E402
from matplotlib.transforms import Bbox  # noqa: E402

from gpusmote import plot  # noqa: E402


@pytest.fixture(autouse=True)
def _close_figures():
    pyplot.close("all")
    yield
    pyplot.close("all")


def resampled(counts=(60, 15), width=4):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    X = rng.normal(size=(len(y), width)) @ rng.normal(size=(width, width)) + y[:, None]
    return X, y, *FastSMOTE(random_state=0).fit_resample(X, y)


def points(ax):
    return {dots.get_label(): np.asarray(dots.get_offsets()) for dots in ax.collections}


def heights(ax):
    return {steps.get_label(): steps.get_data() for steps in ax.patches}


def assert_same_points(ax, expected):
    assert points(ax).keys() == points(expected).keys()
    for label, drawn in points(expected).items():
        np.testing.assert_allclose(points(ax)[label], drawn, atol=1e-9)


def test_importing_the_package_leaves_slow_libraries_alone():
    code = (
        "import sys, gpusmote;"
        "assert not {'matplotlib', 'sklearn.metrics', 'sklearn.pipeline'} & set(sys.modules);"
        "assert set(gpusmote.__all__) <= set(dir(gpusmote)) and gpusmote.compare;"
        "from gpusmote import plot; assert plot.scatter"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_scatter_shows_each_class_apart_from_its_new_rows():
    X, y, X_res, y_res = resampled((60, 15, 25))
    _, given = pyplot.subplots()
    assert plot.scatter(X, y, X_res, y_res, columns=[-1, 0], ax=given) is given
    drawn, X_new, y_new = points(given), X_res[100:], y_res[100:]
    expected = {f"class {c}, real ({(y == c).sum()})": X[y == c] for c in range(3)}
    expected |= {f"class {c}, synthetic ({(y_new == c).sum()})": X_new[y_new == c] for c in (1, 2)}
    assert drawn.keys() == expected.keys()
    for label, rows in expected.items():
        np.testing.assert_array_equal(drawn[label], rows[:, [3, 0]])
    assert len(pyplot.get_fignums()) == 1
    assert_same_points(plot.scatter(X, y, X_new, y_new, columns=[3, 0], new_only=True), given)


def test_components_are_those_of_the_standardised_real_rows():
    X, y, X_res, y_res = resampled()
    scaler = StandardScaler().fit(X)
    reference = PCA(2).fit(scaler.transform(X))
    ax = plot.scatter(X, y, X_res, y_res)
    expected = reference.transform(scaler.transform(X_res[75:]))
    np.testing.assert_allclose(abs(points(ax)["class 1, synthetic (45)"]), abs(expected))
    assert f"{reference.explained_variance_ratio_[0]:.0%}" in ax.get_xlabel()


def test_a_rare_class_survives_subsampling():
    ax = plot.scatter(*resampled((5_000, 3)), max_rows=50)
    assert [len(drawn) for drawn in points(ax).values()] == [50, 3, 50]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow", "list", "sparse"])
def test_every_container_gives_the_same_picture(library):
    X, y, X_res, y_res = resampled()

    def convert(matrix):
        if library in ("list", "sparse"):
            return matrix.tolist() if library == "list" else sparse.csc_array(matrix)
        module = pytest.importorskip(library)
        frame = module.table if library == "pyarrow" else module.DataFrame
        return frame(dict(zip("abcd", matrix.T, strict=True)))

    ax = plot.scatter(convert(X), y.tolist(), convert(X_res), y_res)
    assert_same_points(ax, plot.scatter(X, y, X_res, y_res))


def test_only_the_drawn_rows_leave_the_device(gpu):
    data = resampled((20_000, 50), width=8)
    on_device = [gpu.put(array) for array in data]
    ledger.reset()
    ax = plot.scatter(*on_device, max_rows=100)
    plot.histograms(*on_device, columns=[0], max_rows=100)
    assert ledger.bytes_to_host < data[1].nbytes
    assert_same_points(ax, plot.scatter(*data, max_rows=100))


def test_histograms_are_shares_on_common_bins():
    X, y, X_res, y_res = resampled(width=14)
    axes = plot.histograms(X, y, X_res, y_res, bins=7)
    assert len(axes) == 12
    real, new = heights(axes[2]).values()
    expected, edges = np.histogram(X[y == 1, 2], 7)
    np.testing.assert_allclose(real.values, expected / 15)
    np.testing.assert_allclose(new.values, np.histogram(X_res[75:, 2], edges)[0] / 45)

    _, given = pyplot.subplots(1, 2)
    assert list(plot.histograms(X, y, X_res, y_res, classes=0, ax=given)) == list(given)
    assert list(heights(given[1])) == ["class 0, real (60)"]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_mixed_table_is_drawn_in_its_own_terms(library):
    pd, k = pytest.importorskip("pandas"), np.arange(40)
    X = pd.DataFrame(
        {
            "$^$": np.where(k % 4, k, np.nan),
            "count": pd.array([None, 1, 2, 2] * 10, "Int64"),
            "shop": ["$_$", "b", "b", None] * 10,
            "day": pd.date_range("2024-03-01", periods=40, tz="UTC"),
            "wait": pd.to_timedelta(k, unit="h"),
        }
    )
    X = pytest.importorskip("polars").from_pandas(X) if library == "polars" else X
    y = np.where(k < 8, "_$^$", "ok")
    data = X, y, *SMOTE(random_state=0).fit_resample(X, y)

    axes = plot.histograms(*data, columns=X.columns)
    axes[0].figure.canvas.draw()  # each name would be a syntax error as a formula
    _, count, shop, _, wait = (heights(ax)[r"class _\$^\$, real (8)"] for ax in axes)
    assert (count.values.tolist(), count.edges.tolist()) == ([0.25, 0.5], [0.5, 1.5, 2.5])
    assert shop.values.tolist() == [0.25, 0.5]
    assert axes[4].get_title() == "wait (hours)" and wait.edges[-1] == pytest.approx(7, abs=0.5)
    assert "missing" in axes[0].get_title()

    ax = plot.scatter(*data, columns=["day", "$^$"])
    ax.figure.canvas.draw()
    days, values = points(ax)["class ok, real (32)"].T
    np.testing.assert_array_equal(days - dates.date2num(np.datetime64("2024-03-01")), values)
    assert len(values) == 24
    assert len(points(plot.scatter(*data))["class ok, real (32)"]) == 32


def test_degenerate_columns_are_drawn():
    X = np.array([[0.5, np.nan, 1e300, np.inf], [0.5, np.nan, -1e300, 1], [0.5, np.nan, 0, 2]])
    y = [0, 0, 1]
    assert all(np.isfinite(drawn).all() for drawn in points(plot.scatter(X, y)).values())
    assert len(points(plot.scatter(X, y, classes=[1]))) == 1
    shares = [heights(ax)["class 0, real (2)"].values.sum() for ax in plot.histograms(X, y)]
    assert shares == [1, 0, 1, 0.5]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y_res": None}, "both X_res and y_res"),
        ({"y": [0, 1]}, "X has 75 rows, but 2 labels"),
        ({"X_res": np.zeros((120, 3))}, "same columns"),
        ({"X_res": np.zeros((120, 4))}, "new_only=True"),
        ({"columns": [0]}, "two names or positions"),
        ({"columns": [0, 4]}, "position 4"),
        ({"columns": ["a", "b"]}, "no column names"),
        ({"classes": [2]}, r"among \[0, 1\]"),
        ({"max_rows": 0}, "max_rows must be"),
    ],
)
def test_mistakes_are_named_before_a_figure_is_opened(change, message):
    arguments = dict(zip(("X", "y", "X_res", "y_res"), resampled(), strict=True))
    with pytest.raises(ValueError, match=message):
        plot.scatter(**arguments | change)
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("scale", [3e4, 9e5, 7e9])
def test_the_labels_of_large_amounts_do_not_overlap(scale):
    X = np.random.default_rng(0).random((300, 8)) * scale - np.arange(8) * scale / 20
    axes = plot.histograms(X, np.arange(300) < 50)
    axes[0].figure.draw_without_rendering()
    for ax in axes:
        boxes = [label.get_window_extent().padded(2) for label in ax.get_xticklabels()]
        assert not any(map(Bbox.overlaps, boxes, boxes[1:]))
