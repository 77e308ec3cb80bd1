"""The functions that are NumPy's under CuPy's rules. ``forwarding.py`` explains the notation."""

import numpy as np

from .array import storage_of
from .forwarding import forward, to_device, ufunc

UFUNCS = """
    abs absolute add bitwise_and bitwise_or bitwise_xor cbrt ceil copysign cos divide divmod equal
    exp exp2 expm1 floor floor_divide fmax fmin frexp greater greater_equal hypot invert isfinite
    isinf isnan ldexp left_shift less less_equal log log10 log1p log2 logical_and logical_not
    logical_or logical_xor maximum minimum mod multiply negative nextafter not_equal positive power
    reciprocal remainder right_shift rint sign signbit sin sqrt square subtract tanh true_divide
    trunc
"""

REDUCTION = "@a axis= @out= keepdims="
TYPED_REDUCTION = "@a axis= dtype= @out= keepdims="
SPREAD = "@a axis= dtype= @out= ddof= keepdims="

SIGNATURES = {
    "all": REDUCTION,
    "allclose": "@a ~b rtol= atol= equal_nan=",
    "any": REDUCTION,
    "arange": "start stop= step= dtype=",
    "argmax": "@a axis= * @out= keepdims=",
    "argmin": "@a axis= * @out= keepdims=",
    "argpartition": "@a kth axis=",
    "argsort": "@a axis= kind=",
    "array_equal": "@a1 @a2 equal_nan=",
    "bincount": "@x @weights= minlength=",
    "broadcast_to": "&array shape",
    "clip": "@a ~a_min ~a_max @out=",
    "column_stack": "+tup",
    "concatenate": "+tup axis= @out= * dtype=",
    "count_nonzero": "@a axis=",
    "cumsum": "@a axis= dtype= @out=",
    "diff": "@a n= axis= ~prepend= ~append=",
    "dot": "@a @b @out=",
    "expand_dims": "&a axis",
    "eye": "N M= k= dtype=",
    "fill_diagonal": "@a ~val",
    "flatnonzero": "@a",
    "flip": "&a axis=",
    "hstack": "+tup * dtype=",
    "isclose": "@a ~b rtol= atol= equal_nan=",
    "isin": "@element @test_elements assume_unique= invert=",
    "lexsort": "@keys",
    "linspace": "~start ~stop num= endpoint= * dtype=",
    "matmul": "@x1 @x2 * @out=",
    "max": REDUCTION,
    "mean": TYPED_REDUCTION,
    "median": "@a axis= * keepdims=",
    "min": REDUCTION,
    "nan_to_num": "@x * nan= posinf= neginf=",
    "nanmax": REDUCTION,
    "nanmean": TYPED_REDUCTION,
    "nanmedian": "@a axis= * keepdims=",
    "nanmin": REDUCTION,
    "nanstd": SPREAD,
    "nansum": TYPED_REDUCTION,
    "nanvar": SPREAD,
    "nonzero": "@a",
    "outer": "@a @b",
    "partition": "@a kth axis=",
    "prod": TYPED_REDUCTION,
    "ptp": REDUCTION,
    "put_along_axis": "@arr @indices ~values axis",
    "quantile": "@a ^q axis= * method= keepdims=",
    "ravel": "&a order=",
    "repeat": "@a ~repeats axis=",
    "reshape": "&a shape order=",
    "roll": "@a shift axis=",
    "round": "@a decimals= @out=",
    "searchsorted": "@a ~v side= @sorter=",
    "sort": "@a axis= kind=",
    "split": "&ary indices_or_sections axis=",
    "squeeze": "&a axis=",
    "stack": "+tup axis= @out= * dtype=",
    "std": SPREAD,
    "sum": TYPED_REDUCTION,
    "swapaxes": "&a axis1 axis2",
    "take": "@a ^indices axis= @out=",
    "take_along_axis": "@a @indices axis",
    "tile": "@A reps",
    "transpose": "&a axes=",
    "unique": "@ar return_index= return_inverse= return_counts= axis= * equal_nan=",
    "var": SPREAD,
    "vstack": "+tup * dtype=",
    "where": "@condition ~x ~y",
}

# CuPy waits for the device in these, to size the result or to check the input.
SYNCHRONIZING = {"bincount", "flatnonzero", "nanmax", "nanmin", "nonzero", "unique"}


def _stable(sort):
    def stable_sort(a, axis=-1, kind=None):
        if kind not in (None, "stable"):
            raise ValueError("kind can only be None or 'stable'")
        return sort(a, axis, kind="stable")

    return stable_sort


def _searchsorted(a, v, **options):
    if not isinstance(v, np.ndarray | int | float):
        raise NotImplementedError("Only python scalars or ndarrays are supported for v")
    return np.searchsorted(a, v, **options)


def _take(a, indices, axis=None, out=None):
    if out is not None and out.dtype != a.dtype:
        raise TypeError("Output dtype mismatch")
    return np.take(a, indices, axis, out)


def _argpartition(a, kth, axis=-1):
    return np.argsort(a, axis, kind="stable")


# Where CuPy's behaviour is not NumPy's.
REPLACEMENTS = {
    "argpartition": _argpartition,
    "argsort": _stable(np.argsort),
    "searchsorted": _searchsorted,
    "sort": _stable(np.sort),
    "take": _take,
}


def einsum(subscripts, *operands, optimize=False):
    with np.errstate(all="ignore"):
        return to_device(np.einsum(subscripts, *map(storage_of, operands), optimize=optimize))


def _forward_name(name, signature):
    function = REPLACEMENTS.get(name) or getattr(np, name)
    return forward(function, signature, synchronizes=name in SYNCHRONIZING)


FUNCTIONS = {
    "einsum": einsum,
    **{name: ufunc(name) for name in UFUNCS.split()},
    **{name: _forward_name(name, signature) for name, signature in SIGNATURES.items()},
}
