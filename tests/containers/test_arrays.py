"""Matrices of every kind: NumPy's odd ones, lists, tensors and sparse matrices."""

import copy
import datetime as dt

import numpy as np
import pytest
from scipy import sparse

from gpusmote import FastSMOTE
from tests.catalogue import imbalanced, same_bits, samplers

X, y = imbalanced((60, 20, 15))
N = len(y)
THIN = np.where(X > 0.6, X, 0)
FORMATS = ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"]


def module(name):
    return pytest.importorskip(name)


CONTAINERS = {
    "list": np.ndarray.tolist,
    "objects": lambda array: array.astype(object),
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder()),
    "read-only": lambda array: np.broadcast_to(array, array.shape),
    "torch": lambda array: module("torch").tensor(array),
    "pandas": lambda array: module("pandas").DataFrame(array),
    "polars": lambda array: module("polars").from_numpy(array),
    "arrow": lambda array: module("pyarrow").table(list(array.T), names=list("abcd")),
}


@samplers()
@pytest.mark.parametrize("container", CONTAINERS)
def test_the_container_does_not_change_the_rows(entry, container):
    for array in (X, np.column_stack([X[:, 1:] * 50, X[:, 0] > 0]).astype(np.int64)):
        given = CONTAINERS[container](array)
        X_res, _ = entry.make().fit_resample(given, y)
        assert type(X_res) is type(given)
        assert getattr(X_res, "dtype", None) == getattr(given, "dtype", None)
        assert np.array_equal(np.asarray(X_res), entry.make().fit_resample(array, y)[0])
        assert np.array_equal(np.asarray(given), array)


@samplers()
@pytest.mark.parametrize("container", ["list", "objects", "torch"])
def test_a_fit_is_independent_of_its_input(entry, container):
    given = CONTAINERS[container](X)
    sampler = entry.make().fit(given, y)
    before = copy.deepcopy(sampler.sample()[0])
    for row in given:
        row[0] = 0
    assert np.array_equal(np.asarray(sampler.sample()[0]), np.asarray(before))
    assert len(sampler.sample(3, 3)[0]) == 0


@samplers()
def test_a_list_keeps_the_type_of_each_column(entry):
    rows = [
        [x, k, f"t{k % 3}", k % 2 == 0, dt.date(2020, 1, k % 28 + 1)]
        for k, x in enumerate(X[:, 0].tolist())
    ]
    X_res, _ = entry.make().fit_resample(rows, y)
    assert X_res[:N] == rows
    assert {tuple(map(type, row)) for row in X_res} == {(float, int, str, bool, dt.date)}


@samplers()
@pytest.mark.parametrize("dtype", ["U3", "S3", "T", "M8[D]", "m8[s]", ">M8[s]", "c16", "g"])
def test_other_numpy_dtypes(entry, dtype):
    array = (X * 3 + 20).astype(int).astype(dtype)
    X_res, _ = entry.make().fit_resample(array, y)
    assert X_res.dtype == array.dtype and np.array_equal(X_res[:N], array) and len(X_res) == 180
    if entry.can.stays_in_class_range and array.dtype.kind in "mMf":
        assert X_res.min() == array.min() and X_res.max() == array.max()


@samplers()
@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "int16", "bool"])
def test_tensors(entry, dtype):
    torch = module("torch")
    tensor = torch.tensor(X * 9).to(getattr(torch, dtype)).T.contiguous().T
    tensor.requires_grad_(tensor.is_floating_point())
    sampler = entry.make()
    X_res, y_res = sampler.fit_resample(tensor, torch.tensor(y))
    assert X_res.dtype == tensor.dtype and not X_res.requires_grad and X_res[:N].equal(tensor)
    assert y_res.equal(torch.tensor(y)[sampler.sample_indices_])
    assert X_res.float().isfinite().all() and sampler.sample(2, 2)[0].shape == (0, 4)


@samplers(lambda entry: not entry.can.stays_in_class_range)
def test_bfloat16_saturates(entry):
    torch = module("torch")
    tensor = torch.tensor(np.sign(X) * torch.finfo(torch.bfloat16).max).to(torch.bfloat16)
    assert entry.make().fit_resample(tensor, y)[0].isfinite().all()


def test_tensors_that_dlpack_alone_would_misread():
    torch = module("torch")
    negated = torch.tensor(X * 1j).conj().imag  # a view with a pending sign
    assert FastSMOTE().fit_resample(negated, y)[0][:N].equal(torch.tensor(-X))
    with pytest.raises(ValueError, match="dense tensor"):
        FastSMOTE().fit_resample(torch.tensor(X).to_sparse(), y)
    with pytest.raises(ValueError, match="float8"):
        FastSMOTE().fit_resample(torch.tensor(X).to(torch.float8_e5m2), y)


def test_cuda_tensors_go_through_dlpack(emulator, monkeypatch):
    torch = module("torch")

    class Tensor:
        """As much of a CUDA tensor as may be used, since torch cannot see emulated memory."""

        layout, is_cuda, device = torch.strided, True, torch.device("cuda:1")
        dtype = torch.float64

        def __init__(self, array):
            self.array = array
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

        def is_floating_point(self):
            return self.array.dtype.kind == "f"

        def detach(self):
            return self

        resolve_neg = resolve_conj = detach

    monkeypatch.setattr(torch, "Tensor", Tensor)
    monkeypatch.setattr(torch, "from_dlpack", Tensor)
    with emulator.xp.cuda.Device(1):
        given = Tensor(emulator.put(X)), Tensor(emulator.put(y))
    X_res, y_res = FastSMOTE(random_state=0).fit_resample(*given)
    assert X_res.array.device.id == y_res.array.device.id == 1
    assert same_bits(X_res.array.get(), FastSMOTE(random_state=0).fit_resample(X, y)[0])


@pytest.mark.gpu
def test_real_cuda_tensors():
    torch = module("torch")
    if not torch.cuda.is_available():
        pytest.skip("torch has no CUDA")
    given = torch.tensor(X).cuda(), torch.tensor(y).cuda()
    X_res, y_res = FastSMOTE(random_state=0).fit_resample(*given)
    assert X_res.is_cuda and y_res.is_cuda
    assert same_bits(X_res.cpu().numpy(), FastSMOTE(random_state=0).fit_resample(X, y)[0])


@samplers(lambda entry: entry.can.sparse)
@pytest.mark.parametrize("kind", ["array", "matrix"])
def test_every_sparse_format(entry, kind):
    expected, _ = entry.make().fit_resample(THIN, y)
    for name in FORMATS:
        given = getattr(sparse, f"{name}_{kind}")(THIN)
        sampler = entry.make()
        X_res, _ = sampler.fit_resample(given, y)
        assert type(X_res) is type(given) and same_bits(given.toarray(), THIN)
        np.testing.assert_allclose(X_res.toarray(), expected, atol=1e-12)
    assert sampler.sample(4, 4)[0].shape == (0, 4)
    assert same_bits(sampler.sample(4, 50)[0].toarray(), X_res.toarray()[N + 4 : N + 50])


@samplers(lambda entry: entry.can.sparse)
@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.int64, np.bool_])
def test_sparse_columns_follow_the_rule(entry, dtype):
    dense = np.column_stack([THIN[:, 0] > 0, THIN * 37]).astype(dtype)
    if dtype == np.float32:
        dense[::7, 2] = np.nan
    given = sparse.csr_array(dense)
    sampler = entry.make(categorical_features=[3])
    X_res, _ = sampler.fit_resample(given, y)
    expected, _ = entry.make(categorical_features=[3]).fit_resample(dense, y)
    assert X_res.dtype == dtype and same_bits(X_res[:N].toarray(), dense)
    np.testing.assert_allclose(X_res.toarray(), expected, atol=1e-4)
    given.data[:] = 0
    np.testing.assert_array_equal(sampler.sample()[0].toarray(), X_res[N:].toarray())
    unchanged, _ = entry.make(sampling_strategy={1: 20}).fit_resample(sparse.csr_array(dense), y)
    assert same_bits(unchanged.toarray(), dense)


@samplers(lambda entry: not entry.can.sparse)
def test_other_samplers_refuse_sparse_input(entry):
    with pytest.raises(ValueError, match="does not take sparse X"):
        entry.make().fit_resample(sparse.csr_array(THIN), y)
