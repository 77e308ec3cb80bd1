"""The CUDA backend's host code: devices, streams, transfers and the checked launch."""

import gc
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gpusmote import SMOTE, BorderlineSMOTE, FastSMOTE, fast_smote
from gpusmote.backends import cuda, to_host
from gpusmote.backends.cuda import CudaBackend, device, slab
from gpusmote.core.random import Runs
from tests.catalogue import imbalanced, same_bits, samplers
from tests.emulator import device_capacity, emulated_cupy, ledger

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def expected(X, y):
    return FastSMOTE(random_state=0, device="cpu").fit_resample(X, y)[0]


def test_fast_smote_takes_nine_launches_and_three_synchronisations(emulator):
    X, y = map(emulator.put, imbalanced((900, 100), dtype=np.float32))
    ledger.reset()
    FastSMOTE().fit_resample(X, y)
    assert (len(ledger.launches), ledger.synchronizations) == (9, 3)


@samplers(lambda entry: entry.name not in ("SVMSMOTE", "KMeansSMOTE", "ASUWO"))
def test_what_reaches_the_host_does_not_grow_with_the_rows(emulator, entry, monkeypatch):
    monkeypatch.setattr("gpusmote.samplers.over.crossover.sample.MOST_ROWS", 50)
    copied = []
    for scale in (1, 4):
        X, y = map(emulator.put, imbalanced((150 * scale, 60 * scale)))
        ledger.reset()
        entry.make().fit_resample(X, y)
        copied.append(ledger.bytes_to_host)
    assert copied[1] <= copied[0] + 200  # a hundred more class rows would be 800 bytes or more


def test_data_is_computed_on_its_own_device(emulator):
    X, y = imbalanced()
    with emulator.xp.cuda.Device(1):
        there = emulator.put(X), emulator.put(y)
    ledger.reset()
    sampler = FastSMOTE(random_state=0)
    X_res, _ = sampler.fit_resample(*there)
    assert (sampler.device_, X_res.device.id) == ("cuda:1", 1)
    assert {device for _, device, _ in ledger.launches} == {1}
    assert emulator.xp.cuda.runtime.getDevice() == 0
    assert same_bits(X_res.get(), expected(X, y))


@samplers()
def test_another_gpu_can_compute(emulator, entry):
    X, y = imbalanced()
    sampler = entry.make(device="cuda:1")
    X_res, _ = sampler.fit_resample(emulator.put(X), emulator.put(y))
    assert (sampler.device_, X_res.device.id) == ("cuda:1", 0)
    assert same_bits(X_res.get(), emulator.resample(entry.make(), X, y)[0])


def test_output_lies_with_the_input_wherever_it_is_computed(gpu):
    X, y = imbalanced()
    from_host = FastSMOTE(random_state=0, device="cuda")
    assert same_bits(from_host.fit_resample(X, y)[0], expected(X, y))
    from_device = FastSMOTE(random_state=0, device="cpu")
    X_res, y_res = from_device.fit_resample(gpu.put(X), y.astype(str))
    assert same_bits(gpu.get(X_res), expected(X, y)) and y_res.dtype.kind == "U"
    assert (from_host.device_, from_device.device_) == ("cuda:0", "cpu")
    assert FastSMOTE().fit(X, y).device_ == "cpu"


def test_the_cpu_keeps_to_the_device_and_stream_of_the_data(emulator):
    X, y = imbalanced((30_000, 100), width=16)
    cuda_api, sampler = emulator.xp.cuda, FastSMOTE(random_state=0, device="cpu", n_jobs=2)
    with cuda_api.Device(1), cuda_api.Stream(non_blocking=True):
        there = emulator.put(X), emulator.put(y)
        with cuda_api.Device(0):
            X_res = to_host(sampler.fit_resample(*there)[0])
    assert same_bits(X_res, expected(X, y))


def test_fitted_attributes_lie_with_the_input(gpu):
    fitted = BorderlineSMOTE(device="cuda").fit(*imbalanced())
    assert all(isinstance(rows, np.ndarray) for rows in fitted.in_danger_indices.values())


def test_launches_use_the_current_stream(emulator, monkeypatch):
    monkeypatch.setattr(cuda, "OVERLAPPED_COPY_BYTES", 0)
    X, y = imbalanced()
    with emulator.xp.cuda.Stream(non_blocking=True) as stream:
        ledger.reset()
        X_res, _ = emulator.resample(FastSMOTE(random_state=0), X, y)
        assert emulator.xp.cuda.get_current_stream() is stream
    assert all(used is stream for _, _, used in ledger.launches)
    assert same_bits(X_res, expected(X, y))


@pytest.mark.gpu
def test_a_busy_non_default_stream_stays_in_order():
    import cupy

    X, y = imbalanced((1_500_000, 50_000), width=16, dtype=np.float32)
    with cupy.cuda.Stream(non_blocking=True):
        there, labels = cupy.asarray(X), cupy.asarray(y)
        for _ in range(200):  # still queued when the sampler starts
            there *= -1
        X_res, _ = FastSMOTE(random_state=0).fit_resample(there, labels)
        there.fill(0)
        assert same_bits(X_res.get(), expected(X, y))


@pytest.mark.gpu
@pytest.mark.parametrize("order", "CF")
def test_an_output_past_2_to_the_31_cells(order):
    import cupy

    X, y = imbalanced((100, 50), width=33, dtype=np.float32)
    n_new = 2**31 // 32 + 1001
    if not CudaBackend.open().has_room(n_new * 150):
        pytest.skip("needs 10 GB of GPU memory")
    sampler = FastSMOTE(sampling_strategy={1: 50 + n_new}, random_state=0)
    X_res, _ = sampler.fit_resample(cupy.asarray(X, order=order), cupy.asarray(y))
    on_host = sampler.fit(X, y)
    for start in (0, n_new // 2, 2**31 // 33 - 600, n_new - 1000):
        rows = X_res[150 + start : 150 + start + 1000].get()
        assert same_bits(rows, on_host.sample(start, start + 1000)[0])


def test_running_out_of_device_memory_is_clear_and_harmless(emulator):
    assert emulator.backend.has_room(2**30)  # so it is the allocation that fails
    X, y = imbalanced()
    with device_capacity(2**22), pytest.raises(ValueError, match=r"0\.03 GB.*cuda:0.*iter_samples"):
        emulator.resample(FastSMOTE(sampling_strategy={1: 10**6}), X, y)
    assert same_bits(emulator.resample(FastSMOTE(random_state=0), X, y)[0], expected(X, y))


@samplers(lambda entry: entry.name in ("FastSMOTE", "LeafSMOTE", "ADASYN"))
def test_memory_may_run_out_at_any_stage(emulator, entry, monkeypatch):
    monkeypatch.setattr(slab, "SLAB_BYTES", 2**12)
    monkeypatch.setattr(cuda, "OVERLAPPED_COPY_BYTES", 0)
    xp, pool = emulator.xp, emulator.xp.get_default_memory_pool()
    X, y = map(emulator.put, imbalanced((400, 100), width=20))
    sampler, stream = entry.make(), xp.cuda.get_current_stream()
    rows = sampler.fit_resample(X, y)[0].get()
    gc.collect()
    before = pool.used_bytes()
    for spare in range(0, rows.nbytes * 5 // 4, rows.nbytes // 8):
        with device_capacity(before + spare), pytest.raises(ValueError, match="free on cuda:0"):
            entry.make().fit_resample(X, y)
        assert xp.cuda.get_current_stream() is stream
    gc.collect()
    assert pool.used_bytes() <= before
    assert same_bits(sampler.fit_resample(X, y)[0].get(), rows)


def test_threads_share_a_fitted_sampler_and_keep_their_own_streams(gpu, monkeypatch):
    monkeypatch.setattr(cuda, "OVERLAPPED_COPY_BYTES", 0)
    X, y = map(gpu.put, imbalanced())
    shared = SMOTE(random_state=0)
    rows = shared.fit_resample(X, y)[0].get()

    def resample(_):
        with gpu.xp.cuda.Stream(non_blocking=True):
            return SMOTE(random_state=0).fit_resample(X, y)[0].get(), shared.sample()[0].get()

    with ThreadPoolExecutor(4) as pool:
        for whole, new in pool.map(resample, range(8)):
            assert same_bits(whole, rows) and same_bits(new, rows[len(X) :])


@pytest.mark.parametrize("cells", [np.s_[:], np.s_[::2, 1:]], ids=["whole", "strided"])
@pytest.mark.parametrize("order", "CF")
def test_a_large_upload_is_not_staged_in_page_locked_memory(gpu, order, cells, monkeypatch):
    monkeypatch.setattr(cuda, "SCRATCH_BYTES", 100)
    X = imbalanced()[0].copy(order)[cells]
    ledger.reset()
    assert same_bits(gpu.get(gpu.backend.asarray(X)), X)
    assert not ledger.most_page_locked


def test_a_launch_checks_its_arguments(gpu):
    out, anchors = gpu.xp.empty((4, 2), np.float32), gpu.xp.zeros((3, 2), np.float64)
    with pytest.raises(TypeError, match="takes float32"):
        gpu.backend.fill_modes(out, Runs(0, [0], [0], [4]), anchors)
    with pytest.raises(TypeError, match="contiguous"):
        gpu.backend.take_rows(out, out, gpu.xp.zeros(8, np.int64)[::2])


@samplers()
def test_a_pickle_returns_to_the_gpu(gpu, entry):
    sampler = entry.make().fit(*map(gpu.put, imbalanced()))
    loaded = pickle.loads(pickle.dumps(sampler))
    assert same_bits(gpu.get(loaded.sample()[0]), gpu.get(sampler.sample()[0]))


@pytest.mark.emulated
@samplers()
def test_a_pickle_loads_with_no_gpu(entry, monkeypatch):
    with emulated_cupy() as cupy:
        sampler = entry.make().fit(*map(cupy.asarray, imbalanced()))
        saved, rows = pickle.dumps(sampler), sampler.sample()[0].get()
    monkeypatch.setitem(sys.modules, "cupy", None)
    loaded = pickle.loads(saved)
    assert loaded.device_ == "cpu"
    np.testing.assert_allclose(loaded.sample()[0], rows, atol=1e-5)


def test_asking_for_cuda_says_why_it_cannot_work(emulator, monkeypatch):
    X = imbalanced()[0]
    with pytest.raises(ValueError, match="no cuda:2: this process sees 2"):
        fast_smote(X, 5, device="cuda:2")

    def no_driver():
        raise emulator.xp.cuda.runtime.CUDARuntimeError(35)

    monkeypatch.setattr(emulator.xp.cuda.runtime, "getDeviceCount", no_driver)
    with pytest.raises(ValueError, match="no usable NVIDIA driver"):
        fast_smote(X, 5, device="cuda")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "cupy", None)
        with pytest.raises(ValueError, match=r"needs CuPy.*cuda13 extra"):
            fast_smote(X, 5, device="cuda")


@pytest.mark.parametrize("fault", ["sm_61", "no headers"])
def test_a_gpu_that_cannot_run_kernels_is_refused_or_passed_over(emulator, fault, monkeypatch):
    def fail(_):
        raise RuntimeError(fault)

    if fault == "sm_61":
        monkeypatch.setattr(emulator.xp.cuda.Device, "compute_capability", "61")
    else:
        monkeypatch.setattr(emulator.xp, "arange", fail)
    monkeypatch.setattr("gpusmote.core.fit.GPU_WORK", 0)
    device._try_out.cache_clear()
    X, y = imbalanced(width=8)
    with pytest.raises(ValueError, match=fault):
        SMOTE(device="cuda").fit(X, y)
    assert SMOTE().fit(X, y).device_ == "cpu"
