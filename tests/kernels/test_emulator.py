"""The emulator must catch the bugs it is there to catch, and offer nothing that CuPy lacks."""

import inspect
import pickle
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.emulator import (
    CompileError,
    KernelError,
    device_capacity,
    emulated_cupy,
    ledger,
    run_sanitized,
)

pytestmark = pytest.mark.kernels

# Each block sums its 64 values, and writes the sum four times with one wide store.
BLOCK_SUMS = """
struct alignas(16) Quad { float values[4]; };

template <class T>
__global__ void __launch_bounds__(64) block_sums(const T* __restrict__ x, long long n, T* out) {
  __shared__ T warp_sums[2];
  T* slots = warp_sums;
  if (threadIdx.x < 2) slots[threadIdx.x] = 0;
  __syncthreads();

  const long long i = blockIdx.x * 64 + threadIdx.x;
  T sum = i < n ? x[i] : 0;
  for (int delta = 16; delta; delta /= 2) sum += __shfl_down_sync(0xffffffff, sum, delta);
  if (threadIdx.x % 32 == 0) atomicAdd(slots + threadIdx.x / 32, sum);
  __syncthreads();  // sums are complete

  if (threadIdx.x == 0) {
    const T total = slots[0] + slots[1];
    reinterpret_cast<Quad*>(out)[blockIdx.x] = {total, total, total, total};
  }
}
"""

CHECK_BLOCK_SUMS = f"""
import numpy as np
from tests.emulator import SANITIZED, emulated_cupy

assert SANITIZED
with emulated_cupy() as cp:
    module = cp.RawModule(code='''{BLOCK_SUMS}''', name_expressions=["block_sums<float>"])
    x = np.arange(150, dtype=np.float32)
    out = cp.empty((3, 4), np.float32)
    module.get_function("block_sums<float>")((3,), (64,), (cp.asarray(x), np.int64(150), out))
    assert (out.get().T == np.add.reduceat(x, [0, 64, 128])).all(), "wrong sums"
"""

PLANTED_BUGS = {
    "global overrun": ("i < n", "i <= n", "heap-buffer-overflow"),
    "shared overrun": ("threadIdx.x < 2", "threadIdx.x < 3", "global-buffer-overflow"),
    "misaligned wide store": ("<Quad*>(out)", "<Quad*>(out + 1)", "misaligned address"),
    "missing barrier": ("__syncthreads();  // sums", "// sums", "wrong sums"),
    "divergent barrier": (
        "__syncthreads();  // sums",
        "if (threadIdx.x < 32) __syncthreads(); else __syncthreads();  // sums",
        "divergent barrier",
    ),
    "uninitialised shared memory": ("slots[threadIdx.x] = 0", "", "wrong sums"),
    "shuffle from an exited lane": ("T sum =", "if (i >= n) return; T sum =", "absent lane"),
    "float too large for an int": ("? x[i]", "? int(x[i] * 1e30f)", "outside the range"),
    "wrong dtype": ("dtype=np.float32", "dtype=np.float64", "device array of float32"),
    "wrong scalar width": ("np.int64(150)", "np.int32(150)", "NumPy int64 scalar"),
}


@pytest.fixture
def cp():
    with emulated_cupy() as module:
        ledger.reset()
        yield module


def build(cp, parameters, body, preamble=""):
    code = f'{preamble}\nextern "C" __global__ void kernel({parameters}) {{ {body} }}'
    return cp.RawModule(code=code, options=("--std=c++17", "--fmad=false")).get_function("kernel")


def test_correct_kernel_passes_under_the_sanitizers():
    result = run_sanitized(CHECK_BLOCK_SUMS)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("bug", PLANTED_BUGS)
def test_planted_bug_is_caught(bug):
    correct, planted, symptom = PLANTED_BUGS[bug]
    assert CHECK_BLOCK_SUMS.count(correct) == 1
    result = run_sanitized(CHECK_BLOCK_SUMS.replace(correct, planted))
    assert result.returncode != 0
    assert symptom in result.stderr


def test_warp_primitives(cp):
    body = """
        const int lane = threadIdx.x % 32;
        out += 9 * threadIdx.x;
        out[0] = __shfl_sync(~0u, lane, 3, 8);
        out[1] = __shfl_up_sync(~0u, lane, 2);
        out[2] = __shfl_down_sync(~0u, double(lane), 2, 16);
        out[3] = __shfl_xor_sync(~0u, lane, 5);
        out[4] = __ballot_sync(~0u, lane % 2);
        out[5] = __match_any_sync(~0u, lane / 4);
        out[6] = __any_sync(~0u, lane == 7);
        out[7] = __all_sync(~0u, lane != 7);
        out[8] = __popc(__ballot_sync(lane < 10 ? 0x3ffu : ~0x3ffu, true));
    """
    out = cp.empty((64, 9), np.int64)
    build(cp, "long long* out", body)((1,), (64,), (out,))
    lane = np.arange(64) % 32
    expected = np.broadcast_arrays(
        lane // 8 * 8 + 3,
        np.where(lane < 2, lane, lane - 2),
        np.where(lane % 16 < 14, lane + 2, lane),
        lane ^ 5,
        0xAAAAAAAA,
        0xF << (lane // 4 * 4),
        1,
        0,
        np.where(lane < 10, 10, 22),
    )
    assert_array_equal(out.get().T, expected)


def test_order_alternates_between_launches(cp):
    kernel = build(cp, "int* last", "*last = blockIdx.x * 100 + threadIdx.x;")
    last, seen = cp.empty((), np.int32), []
    for _ in range(2):
        kernel((3,), (64,), (last,))
        seen.append(int(last))
    assert seen == [263, 0]


@pytest.mark.parametrize("spelling", ["__shared__", "static __shared__", "__shared__ alignas(16)"])
def test_each_block_finds_junk_in_shared_memory(cp, spelling):
    preamble = f"template <class T> __device__ T& slot() {{ {spelling} T value; return value; }}"
    kernel = build(
        cp, "float* out", "out[blockIdx.x] = slot<float>(); slot<float>() = 0;", preamble
    )
    out = cp.zeros(3, np.float32)
    kernel((3,), (1,), (out,))
    assert (abs(out) > 1e9).all()


def test_struct_carries_a_strided_view(cp):
    preamble = "struct Column { float* data; long long stride; };"
    kernel = build(cp, "Column column", "column.data[threadIdx.x * column.stride] = 1;", preamble)
    table = cp.zeros((4, 3), np.float32)
    column = np.array((table[:, 1].data.ptr, 3), dtype="u8,i8")
    kernel((1,), (4,), (column,))
    assert table.tolist() == [[0, 1, 0]] * 4
    with pytest.raises(TypeError, match="16-byte struct"):
        kernel((1,), (4,), (column.astype("u8,i4"),))


@pytest.fixture
def count_threads(cp):
    """A kernel in which threads from ``limit`` on leave before the barrier."""
    body = "if (threadIdx.x >= limit) return; __syncthreads(); atomicAdd(count, 1);"
    kernel = build(cp, "unsigned limit, int* count", body)

    def launch(grid, block, limit=1024):
        count = cp.zeros(1, np.int32)
        kernel(grid, block, (np.uint32(limit), count))
        return count.item()

    return launch


@pytest.mark.parametrize(
    ("grid", "block"), [((0,), (1,)), ((1, 65_536), (1,)), ((1,), (0,)), ((1,), (64, 32))]
)
def test_illegal_launch_shape(count_threads, grid, block):
    with pytest.raises(KernelError, match="illegal"):
        count_threads(grid, block)


def test_launch_works_after_a_failed_one(count_threads):
    with pytest.raises(KernelError, match="divergent barrier"):
        count_threads((1,), (64,), limit=40)
    assert count_threads((2, 3), (16, 8, 8)) == 6 * 1024


def test_launches_from_several_threads(count_threads):
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda n: count_threads((n,), (256,)), range(1, 40))
    assert list(counts) == [256 * n for n in range(1, 40)]


def test_atomic_that_cuda_lacks_does_not_compile(cp):
    with pytest.raises(CompileError, match="atomicAdd"):
        build(cp, "long long* total", "atomicAdd(total, 1ll);")


REFUSED = [
    "np.asarray(device)",
    "host[device]",
    "device + host",
    "host + device",
    "host < device",
    "device @ host",
    "device * [1, 2, 3]",
    "device.__setitem__(slice(None), host)",
    "device.astype(object)",
    "device.argsort(kind='quicksort')",
    "cp.sum(host)",
    "cp.add(device, 1, where=device > 0)",
    "cp.where(device > 0, host, 0)",
    "cp.concatenate([device, host])",
    "cp.copyto(device, host)",
    "cp.ascontiguousarray(host)",
    "cp.searchsorted(device, host)",
    "cp.searchsorted(device, np.int64(1))",
    "cp.repeat(device, host)",
    "cp.lexsort((device, device))",
    "cp.take(device, device, mode='clip')",
    "cp.asarray(['text'])",
    "cp.from_dlpack(host)",
    "device[device + 1]",
]


@pytest.mark.parametrize("expression", REFUSED)
def test_stand_in_refuses(cp, expression):
    names = {"np": np, "cp": cp, "host": np.arange(3), "device": cp.arange(3)}
    with pytest.raises((TypeError, ValueError, IndexError, NotImplementedError)):
        eval(expression, names)


ACCEPTED = [
    "2 - x @ x.T / np.float32(3)",
    "np.float64(4) < x",
    "x[1, 2]",
    "x[x > 4]",
    "x[[2, 0], 1:]",
    "x.T.reshape(2, -1).astype('i4').cumsum(axis=1)",
    "x.transpose().flatten().clip(max=5).view('u8')",
    "np.sum(np.sqrt(x), axis=0)",
    "xp.arange(2, 9, 3, dtype='i2') + xp.arange(3)",
    "xp.where(x > 3, x, 0).argmax()",
    "xp.unique(x // 3, return_counts=True)[1]",
    "xp.frexp(x)[1]",
    "xp.lexsort(-x)",
    "xp.repeat(x, xp.arange(3), axis=0)",
    "xp.einsum('ij,ij->i', x, x)",
    "xp.concatenate([xp.ones_like(x), xp.broadcast_to(x[0], (2, 4))])",
    "xp.asarray([x.min(), x.max()])",
]


@pytest.mark.parametrize("expression", ACCEPTED)
def test_stand_in_agrees_with_numpy(cp, expression):
    host = np.arange(12.0).reshape(3, 4)
    actual = eval(expression, {"np": np, "xp": cp, "x": cp.asarray(host)})
    expected = eval(expression, {"np": np, "xp": np, "x": host})
    assert_array_equal(actual.get(), expected, strict=True)


def test_views_write_through(cp):
    table = cp.zeros((2, 2), order="F")
    table.T.reshape(-1)[1:3] += 1
    cp.add(table[0], 2, out=table[0])
    assert pickle.loads(pickle.dumps(table)).tolist() == [[2, 3], [1, 0]]
    assert cp.from_dlpack(table).data.ptr == table.data.ptr
    assert table.data.ptr % 256 == 0


def test_arrays_belong_to_a_device(cp):
    first = cp.arange(3)
    with cp.cuda.Device(1):
        with pytest.raises(ValueError, match="current device is 1"):
            first + 1
        second = cp.asarray(first) + 1
    assert (second[1:].device.id, second.tolist()) == (1, [1, 2, 3])
    with pytest.raises(cp.cuda.runtime.CUDARuntimeError), cp.cuda.Device(2):
        pass


def test_memory_runs_out_and_comes_back(cp):
    with device_capacity(cp.get_default_memory_pool().used_bytes() + 2**24):
        view = cp.empty(2**24, np.uint8)[:1]
        with pytest.raises(cp.cuda.memory.OutOfMemoryError):
            cp.empty(2**24, np.uint8)
        del view
        cp.empty(2**24, np.uint8)


def test_ledger_counts_traffic(cp):
    with cp.cuda.Device(1), cp.cuda.Stream(non_blocking=True) as stream:
        assert cp.asarray(np.ones(10)).any()
        build(cp, "", "")((1,), (1,), ())
    assert (ledger.bytes_to_device, ledger.bytes_to_host, ledger.synchronizations) == (80, 1, 1)
    assert ledger.launches == [("kernel", 1, stream)]


def test_previous_cupy_is_restored():
    before = sys.modules.get("cupy")
    with emulated_cupy() as outer:
        with emulated_cupy() as inner:
            assert inner is outer
        assert sys.modules["cupy"] is outer
    assert sys.modules.get("cupy") is before


def offered(stand_in, real, path):
    """Yield (path, ours, CuPy's) for each public name, failing at one that CuPy lacks."""
    for name, ours in vars(stand_in).items():
        is_operator = name.startswith("__") and inspect.isfunction(ours)
        if name.startswith("_") and not is_operator:
            continue
        assert hasattr(real, name), f"CuPy has no {path}.{name}"
        theirs = getattr(real, name)
        if ours is theirs or is_operator:
            continue
        yield f"{path}.{name}", ours, theirs
        if isinstance(ours, ModuleType | type):
            yield from offered(ours, theirs, f"{path}.{name}")


def parameter_names(function):
    """Compiled functions have their signature only in the first line of their docstring."""
    if inspect.isfunction(function):
        return list(inspect.signature(function).parameters)
    declaration = re.match(r"[\w.]+\((.*)\)", function.__doc__ or "")
    return declaration and re.findall(r"(\w+)(?:=[^,]*|: [^,]*)?(?:,|$)", declaration[1])


def test_stand_in_offers_only_what_cupy_has():
    real = pytest.importorskip("cupy")
    with emulated_cupy() as stand_in:
        pool = type(stand_in.get_default_memory_pool())
    pairs = [*offered(stand_in, real, "cupy"), *offered(pool, real.cuda.MemoryPool, "pool")]
    assert len(pairs) > 200

    for path, ours, theirs in pairs:
        if isinstance(theirs, real.ufunc) or not (inspect.isfunction(ours) or type(ours) is type):
            continue
        allowed = parameter_names(theirs)
        if allowed is None or {"args", "kwargs"} & set(allowed):
            continue
        for position, parameter in enumerate(inspect.signature(ours).parameters.values()):
            if position == 0 and allowed[:1] == ["self"]:
                continue
            assert parameter.name in allowed, f"{path} has no {parameter.name}"
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
                assert allowed[position] == parameter.name, f"{path} has another order"
