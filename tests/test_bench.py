"""The benchmarks keep working, and refuse wrong results. Nothing here judges a speed."""

import gzip
import os
import re
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.metrics import balanced_accuracy_score

from bench import gpu_check
from bench.common import datasets, report
from bench.common.checks import WrongResultError, check_balanced
from bench.common.timing import best_times
from bench.gpu import crossover, plain_cupy
from bench.gpu.steps import REPOSITORY, Step
from bench.quality import keel, keel_sets, leaf_quality
from bench.scale import memory
from bench.speed import fast_smote
from gpusmote import FastSMOTE, RandomOverSampler
from tests.catalogue import SAMPLERS, imbalanced

SMALL = datasets.Shape(400, 5, 0.1)

# The GPU check may not count on these.
ABSENT = "cuda dask distributed duckdb imblearn lightgbm matplotlib nvtx polars rich xdist"
HIDE_PACKAGES = f"""
from importlib.machinery import PathFinder

absent, find = {ABSENT.split()}, PathFinder.find_spec
PathFinder.find_spec = classmethod(lambda _, *args: None if args[0] in absent else find(*args))
"""


def test_contenders_are_checked_and_then_take_turns():
    calls = []
    contenders = {name: lambda name=name: calls.append(name) for name in "ab"}
    times = best_times(contenders, lambda name, _: calls.append(name.upper()), repeats=2)
    assert "".join(calls) == "aAbBabab" and list(times) == ["a", "b"]


@pytest.mark.parametrize(
    ("cells", "value", "failure"),
    [
        (np.s_[0, 0], 9, "original rows"),
        (np.s_[-1, 0], 99, "range"),
        (np.s_[-1, 0], np.nan, "range"),
        (np.s_[400:, 2], 1, "variety"),
    ],
)
def test_a_wrong_result_is_refused(cells, value, failure):
    X, y = SMALL.generate()
    result = FastSMOTE(random_state=0).fit_resample(X, y)
    check_balanced("right", X, y, result)
    result[0][cells] = value
    with pytest.raises(WrongResultError, match=failure):
        check_balanced("wrong", X, y, result)


def test_wide_files_give_the_same_rows_in_both_formats(capsys, monkeypatch):
    pytest.importorskip("duckdb")
    wide_files = import_module("bench.scale.wide_files")
    monkeypatch.setattr(wide_files, "CELLS", {"text": wide_files.CELLS["text"]})
    wide_files.main(["--columns", "3"])
    assert "CSV over Parquet, text" in capsys.readouterr().out


def test_verdicts():
    verdicts = [report.verdict(value, at_least=3) for value in (3, 2.9, np.nan)]
    assert verdicts == ["met", "missed", "not measured"]


def test_cpu_benchmark_runs_on_generated_and_real_data(tmp_path, capsys):
    pytest.importorskip("imblearn")
    for name in datasets.REAL_FILES:
        with gzip.open(tmp_path / f"{name}.csv.gz", "wt") as file:
            np.savetxt(file, np.column_stack(SMALL.generate()), delimiter=",", header="columns")
    fast_smote.main(["--small", "--smote", "--repeats", "1", "--data", str(tmp_path)])
    rows = re.findall(r"^\| (.+?) \|(?: [\d.,]+ ms \|){5}", capsys.readouterr().out, re.MULTILINE)
    assert rows == [*(str(shape.small()) for shape in datasets.SHAPES), *datasets.REAL_FILES]


SOME_SAMPLERS = ("FastSMOTE", "CrossoverSMOTE", "SMOTENC", "RandomUnderSampler", "SMOTEENN")


@pytest.mark.parametrize(
    ("name", "options", "last_row"),
    [
        ("neighbors", ["--methods", "SMOTE", "ADASYN"], "SMOTE, geometric mean"),
        ("neighbors", ["--ties"], "SMOTE, least"),
        ("cleaning", [], "RandomUnderSampler, lowest"),
        ("leaf_speed", [], "LeafSMOTE, ten times the rows"),
        ("everything.__main__", ["--repeats", "0", "--samplers", *SOME_SAMPLERS], "Import"),
        ("batches", [], "An epoch, worst"),
    ],
)
def test_a_trial_run_checks_its_results_and_ends(name, options, last_row, capsys):
    pytest.importorskip("imblearn")
    pytest.importorskip("torch")
    import_module(f"bench.speed.{name}").main(["--small", *options])
    assert capsys.readouterr().out.strip().splitlines()[-1].startswith(f"| {last_row}")


def test_leaf_quality_pairs_the_samplers_under_each_noise():
    pytest.importorskip("imblearn")
    sets = [imbalanced((90, 30), seed=seed) for seed in range(2)]
    figures = list(leaf_quality.small_set_targets(sets, seeds=[0], n_jobs=1))
    assert len(figures) == 1 + len(keel.CLASSIFIERS) + len(leaf_quality.NOISES)
    assert all(abs(lead) < 0.3 for _, lead, _ in figures)


def test_memory_benchmark_sees_the_output_and_little_more():
    row = memory.measure_in_a_new_process(datasets.Shape(400_000, 32, 0.01), "FastSMOTE")
    outputs, peak = (float(cell.removesuffix(" MB")) for cell in row[2:4])
    assert peak > 0.8 * outputs and row[-1] == "met"


def test_keel_format():
    X, y = keel_sets.parse("@data\nM, 1.5, no\nF, <null>, no\nF, 2, yes \n\nI, 3E1, no\n")
    assert (X.tolist(), y.tolist()) == ([[2, 1.5], [0, 2], [1, 30]], [0, 1, 0])
    assert len(set(keel_sets.NAMES)) == 66


def test_keel_scores_are_balanced_accuracies():
    X, y = SMALL.generate()
    assert keel.mean_recall(y, X[:, 0] > 0) == pytest.approx(
        balanced_accuracy_score(y, X[:, 0] > 0)
    )
    scores = keel.score(
        {"none": None, "fast": FastSMOTE()}, [(X, y), (X + 9 * y[:, None], y)], [0], 1
    )
    for overlapping, separated in scores.values():
        assert (overlapping < 0.95).all() and (separated == 1).all()
    assert (scores["none"][0] != scores["fast"][0]).any()


@pytest.mark.parametrize("order", "CF")
def test_the_plain_cupy_baseline_is_fast_smote(gpu, order):
    X, y = datasets.Shape(8000, 3, 0.05).generate(np.float64)
    X = np.exp(X).copy(order)
    generator = gpu.xp.random.default_rng(0)
    X_res, y_res = map(gpu.get, plain_cupy.fit_resample(gpu.xp, gpu.put(X), gpu.put(y), generator))
    check_balanced("plain CuPy", X, y, (X_res, y_res))
    fitted = FastSMOTE().fit(X, y)
    low, mode, high = fitted.min_[1], fitted.mode_[1], fitted.max_[1]
    np.testing.assert_allclose(plain_cupy.modes(np, X[y == 1], low, high), mode)
    for share, point in [(0.25, (low + mode) / 2), (0.5, mode), (0.75, (mode + high) / 2)]:
        np.testing.assert_allclose((X_res[len(X) :] < point).mean(axis=0), share, atol=0.03)


def test_gpu_check_carries_on_past_every_kind_of_failure(tmp_path):
    def python(title, code, limit=60, **options):
        return Step(title, [sys.executable, "-c", code], limit, **options)

    steps = [
        python("crash", "raise SystemExit('the reason')"),
        python("hang", "import signal; signal.pause()", limit=0.2),
        Step("absent", ["no-such-program"], 60),
        python("idle", "print('3 skipped')", evidence="passed"),
        python("last", "print('| table |')", prints_markdown=True),
    ]
    assert not gpu_check.run_check(
        [steps[:4], steps[4:]], tmp_path / "results", 600, emulated=False
    )
    text = (tmp_path / "results").read_text()
    statuses = re.findall(r"^- \w+: (\w+)", text, re.MULTILINE)
    assert statuses == ["failed", "failed", "not", "failed", "passed"]
    assert "the reason" in text and "| table |" in text

    assert not gpu_check.run_check([steps[-1:]], tmp_path / "results", 0, emulated=False)
    assert "no time left" in (tmp_path / "results").read_text()


def test_every_round_of_the_gpu_check_has_its_time_within_eight_minutes():
    limits = [max(step.limit for step in steps) for steps in gpu_check.plan(emulated=False)]
    assert sum(limits) <= gpu_check.TOTAL_SECONDS < 8 * 60


def test_a_crossover_is_where_the_gpu_stays_ahead():
    times = {10: (2, 1), 20: (2, 3), 40: (4, 3), 80: (9, 4)}
    found = [crossover.first_gain(times, start_up) for start_up in (0, 2, 6)]
    assert found == [40, 80, None]


@pytest.mark.kernels
def test_gpu_check_runs_under_the_emulator_with_few_packages(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(HIDE_PACKAGES)
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "bench.gpu_check", "--emulated", "--out", tmp_path / "out"]
    code = subprocess.run(command, cwd=REPOSITORY, env=environment).returncode
    (results,) = (tmp_path / "out").iterdir()
    text = results.read_text()
    assert code == 0, text
    assert "EMULATED" in text and "Emulated GPU" in text
    assert all(f"{entry.name}: " in text for entry in SAMPLERS)
    assert not re.findall(r"\d ms|GB/s|\dx \||\| (?:met|missed) \|", text)


def test_real_table_scores_are_paired_changes_from_no_resampling():
    real_tables = pytest.importorskip("bench.quality.real_tables")
    pd = pytest.importorskip("pandas")
    X, y = datasets.Shape(300, 2, 0.1).generate()
    table = pd.DataFrame(X, columns=["a", "b"]), y
    model, samplers = real_tables.MODELS["logistic"](), {"Fast": FastSMOTE()}
    changes = real_tables.changes(model, samplers, [0.05, 1], [table], shuffles=1, n_jobs=1)
    assert not changes["Fast, ratio 0.05"].any()
    assert changes["Fast"][0, 1] > 0.05 and changes["Class weights"][0, 1] > 0.05


def test_new_rows_that_are_copies_or_break_a_rule_are_counted():
    real_tables = pytest.importorskip("bench.quality.real_tables")
    pd, tables = pytest.importorskip("pandas"), real_tables.tables
    X, y = datasets.Shape(300, 2, 0.1).generate()
    table = pd.DataFrame(X, columns=["a", "b"]), y
    assert real_tables.not_copies(RandomOverSampler(), *table) == 0
    assert real_tables.not_copies(FastSMOTE(), *table) == 1

    loans = pd.DataFrame(1, range(3), [*tables.LOAN_PARTS, *tables.LOAN_PARTS.values()])
    loans = loans.assign(term=[36, 48, 60], balance=[1, 1, 2])
    assert tables.breaks_a_rule(loans).tolist() == [False, True, True]


def test_tails_are_scored_apart_and_weigh_half():
    regression = pytest.importorskip("bench.quality.regression")
    y = np.r_[np.zeros(96), [10.0] * 3]
    zero = DummyRegressor(strategy="constant", constant=0)
    assert regression.errors(zero, np.c_[y], y, 1) == pytest.approx([10, (300 / 99) ** 0.5])
    weighted = regression.TailWeights(None, DummyRegressor()).fit(np.c_[y], y)
    assert weighted.predict([[0]]) == pytest.approx(5)
