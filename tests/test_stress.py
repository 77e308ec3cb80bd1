"""Samplers under the conditions of real programs: threads, processes, odd memory and long runs."""

import _thread
import contextlib
import gc
import multiprocessing
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed
from sklearn.svm import SVC
from threadpoolctl import threadpool_info

import gpusmote
from gpusmote import SMOTE, FastSMOTE, LeafSMOTE
from gpusmote.backends.cpu import threads
from gpusmote.backends.cpu.neighbors import scan
from tests.catalogue import SAMPLERS, imbalanced, same_bits, samplers
from tests.places import force_threads

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and RLIMIT_AS")

THREADED = [FastSMOTE, LeafSMOTE, SMOTE]


def threaded_rows(kind):
    """Large enough that each stage uses the pool of threads."""
    X, y = imbalanced((30_000, 2_000), width=40, dtype=np.float32)
    return kind(random_state=0, n_jobs=2).fit_resample(X, y)[0][-500:]


def test_every_sampler_from_many_threads_at_once(monkeypatch):
    threads_used = force_threads(monkeypatch, block_cells=500)
    X, y = imbalanced((500, 120, 60), width=6)
    expected = [entry.make(n_jobs=1).fit_resample(X, y)[0] for entry in SAMPLERS]
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda entry: entry.make(n_jobs=3).fit_resample(X, y)[0], SAMPLERS * 2)
        assert all(map(same_bits, found, expected * 2))
    assert max(threads_used) == 3


def test_searches_on_many_threads_leave_blas_as_it_was():
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(threaded_rows, [SMOTE, LeafSMOTE] * 2))
    assert threadpool_info()[: len(before)] == before


@samplers()
def test_one_fitted_sampler_serves_many_threads(entry):
    sampler = entry.make().fit(*imbalanced((400, 50)))
    with ThreadPoolExecutor(7) as pool:
        pieces = list(pool.map(lambda at: sampler.sample(at, at + 10)[0], range(0, 350, 10)))
    assert same_bits(np.concatenate(pieces), sampler.sample()[0])


def test_inside_joblib_workers():
    found = Parallel(2)(map(delayed(threaded_rows), THREADED))
    assert all(map(same_bits, found, map(threaded_rows, THREADED)))


@on_linux
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_after_a_fork_while_another_thread_is_searching():
    expected = list(map(threaded_rows, THREADED))
    with threads.one_blas_thread().lock:
        pool = multiprocessing.get_context("fork").Pool(1)
    with pool:
        assert all(map(same_bits, pool.map_async(threaded_rows, THREADED).get(60), expected))


@samplers()
@pytest.mark.parametrize("order", "CF")
def test_read_only_memory_mapped_input(entry, order, tmp_path):
    X, y = imbalanced()
    np.save(tmp_path / "X", np.asarray(X, order=order))
    np.save(tmp_path / "y", y)
    result = entry.make().fit_resample(*(np.load(tmp_path / f"{n}.npy", "r") for n in "Xy"))
    assert all(map(same_bits, result, entry.make().fit_resample(X, y)))
    assert all(part.flags.writeable for part in result)


@pytest.mark.parametrize("kind", [FastSMOTE, SMOTE])
def test_a_thousand_calls_hold_no_more_memory_or_threads(kind):
    X, y = imbalanced((40, 12))

    def held_after(n_calls):
        for seed in range(n_calls):
            kind(random_state=seed).fit_resample(X, y)
        gc.collect()
        sys._clear_type_cache()  # it keeps up to 4,096 attribute names alive
        return tracemalloc.get_traced_memory()[0]

    n_threads = threading.active_count()
    tracemalloc.start()
    try:
        before = held_after(100)
        assert held_after(1000) - before < 10_000
    finally:
        tracemalloc.stop()
    assert threading.active_count() <= n_threads


@samplers()
def test_results_are_freed_without_the_garbage_collector(entry):
    X, y = imbalanced((1500, 300), width=30)
    entry.make().fit_resample(X, y)
    gc.disable()
    tracemalloc.start()
    try:
        entry.make().fit_resample(X, y)
        assert tracemalloc.get_traced_memory()[0] < X[y == 1].nbytes
    finally:
        tracemalloc.stop()
        gc.enable()


def test_ctrl_c_stops_a_search_and_the_next_call_works(monkeypatch):
    X, y = imbalanced((9000, 8000), width=40, dtype=np.float32)
    sampler, tiles = SMOTE(sampling_strategy={1: 20_000}, n_jobs=2), []
    scan_tile = scan.Scan._scan_tile

    def interrupted(*arguments):
        tiles.append(threading.current_thread())
        if tiles[-1] is threading.main_thread():
            raise KeyboardInterrupt
        return scan_tile(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(scan.Scan, "_scan_tile", interrupted)
        sampler.fit(X, y)
    assert len(tiles) - tiles.index(threading.main_thread()) <= 2
    assert len(sampler.fit(X, y).sample()[0]) == 12_000


UNDER_A_CAP = """
import resource, numpy as np, gpusmote
X, y = np.random.default_rng(0).normal(size=(30_000, 3)), np.arange(30_000) % 5 < 2
gpusmote.SMOTE().fit_resample(X, y)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28, resource.RLIM_INFINITY))
huge = {True: 50_000_000}
for call in (
    lambda: gpusmote.FastSMOTE(sampling_strategy=huge).fit_resample(X, y),
    lambda: gpusmote.SMOTE(sampling_strategy=huge).fit(X, y).sample(),
    lambda: gpusmote.SMOTE(sampling_strategy=huge).fit(X, y).sample_indices_,
    lambda: gpusmote.SMOTERSB(sampling_strategy=huge).fit(X, y),
    lambda: gpusmote.ASUWO().fit(X, y),
):
    try:
        call()
    except ValueError as error:
        print(error)
batches = gpusmote.FastSMOTE(sampling_strategy={True: 20_000_000}).fit(X, y).iter_samples()
print(sum(len(rows) for rows, _ in batches))
"""


@on_linux
def test_limits_under_a_memory_cap():
    result = subprocess.run([sys.executable, "-c", UNDER_A_CAP], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    *too_large, rough_set, quadratic, n_streamed = result.stdout.splitlines()
    assert len(too_large) == 3 and all("iter_samples" in message for message in too_large)
    assert "SMOTERSB" in rough_set and "up to 10,000 rows" in quadratic
    assert int(n_streamed) == 20_000_000 - 12_000


def test_an_outside_estimator_shows_progress_and_can_be_interrupted(monkeypatch, capsys):
    monkeypatch.setattr("gpusmote._utils.progress.QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    release = threading.Event()

    class Deaf(SVC):
        def fit(self, X, y):
            release.wait(0.5)
            _thread.interrupt_main()
            with contextlib.suppress(KeyboardInterrupt):  # as native code would
                release.wait(30)

    with pytest.raises(KeyboardInterrupt):
        gpusmote.SVMSMOTE(svm_estimator=Deaf()).fit(*imbalanced())
    release.set()
    assert "waiting for Deaf" in capsys.readouterr().err


@pytest.mark.parametrize("shape", [(400_000, 1), (50_000, 800)])
def test_the_default_svm_refuses_hours_of_work(shape):
    X, y = np.broadcast_to(np.float32(0.5), shape), np.arange(shape[0]) % 999 == 0
    with pytest.raises(ValueError, match=r"could take hours.*svm_estimator="):
        gpusmote.SVMSMOTE().fit(X, y)


def test_smoten_holds_no_table_of_every_value_by_every_class():
    X = np.random.default_rng(0).integers(0, 5000, (8000, 3))
    tracemalloc.start()
    gpusmote.SMOTEN(sampling_strategy={1: 50, 2: 50}).fit_resample(X, np.arange(8000) % 400)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8e6  # one column's would be 16 MB


@pytest.mark.parametrize("library", ["pandas", "pyarrow"])
def test_long_text_in_the_rare_class_counts_towards_the_size(library):
    X = pytest.importorskip("pyarrow").table(
        {"a": range(1000), "note": ["w" * 10**6] * 2 + [""] * 998}
    )
    X = X.to_pandas().astype({"note": "string[pyarrow]"}) if library == "pandas" else X
    with pytest.raises(ValueError, match=r"10,000\.\d\d GB"):
        FastSMOTE(sampling_strategy={True: 10**7}).fit_resample(X, np.arange(1000) < 2)
