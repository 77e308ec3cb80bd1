"""Gives the device array its operators, and the methods that are also functions."""

import numpy as np

from .array import SCALARS, ndarray, view_of
from .forwarding import forward
from .functions import FUNCTIONS

SAME_AS_FUNCTION = """
    all any argmax argmin argpartition argsort cumsum dot max mean min nonzero prod ravel repeat
    round searchsorted squeeze std sum swapaxes take var
"""
UNARY_OPERATORS = {"abs": "absolute", "invert": "invert", "neg": "negative", "pos": "positive"}
COMPARISONS = {
    "eq": "equal",
    "ge": "greater_equal",
    "gt": "greater",
    "le": "less_equal",
    "lt": "less",
    "ne": "not_equal",
}
BINARY_OPERATORS = {
    "add": "add",
    "and": "bitwise_and",
    "floordiv": "floor_divide",
    "lshift": "left_shift",
    "matmul": "matmul",
    "mod": "remainder",
    "mul": "multiply",
    "or": "bitwise_or",
    "pow": "power",
    "rshift": "right_shift",
    "sub": "subtract",
    "truediv": "true_divide",
    "xor": "bitwise_xor",
}


def _plain(function):
    return lambda *operands: function(*operands)


def _reflected(function):
    return lambda self, other: function(other, self)


def _in_place(function):
    return lambda self, other: function(self, other, out=self)


def _sizes(arguments):
    """Methods take a shape, or axes, either spread out or as one sequence."""
    return arguments[0] if len(arguments) == 1 else arguments


def reshape(self, *shape, order="C"):
    return FUNCTIONS["reshape"](self, _sizes(shape), order=order)


def transpose(self, *axes):
    return FUNCTIONS["transpose"](self, _sizes(axes) or None)


def view(self, dtype=None):
    return view_of(self._storage.view(self.dtype if dtype is None else dtype), self._device_id)


def clip(self, min=None, max=None, out=None):
    return FUNCTIONS["clip"](self, min, max, out=out)


def sort(self, axis=-1, kind=None):
    self[...] = FUNCTIONS["sort"](self, axis, kind)


def _dispatch_ufunc(self, numpy_ufunc, method, *inputs, out=(None,), **options):
    function = FUNCTIONS.get(numpy_ufunc.__name__)
    if function is None or method != "__call__":
        return NotImplemented
    if out[0] is not None:
        options["out"] = out[0]
    # NumPy turns a scalar on the left of a comparison into a 0-d array before it gets here.
    inputs = [_as_scalar(value) for value in inputs]
    return function(*inputs, **options)


def _as_scalar(value):
    is_boxed = isinstance(value, np.ndarray) and isinstance(value[()], SCALARS)
    return value[()] if is_boxed else value


def install_methods(namespace):
    """``namespace`` is the stand-in module, to which NumPy's functions hand device arrays."""

    def dispatch_function(self, function, types, args, kwargs):
        is_offered = function.__module__ == "numpy" and hasattr(namespace, function.__name__)
        if not is_offered:
            return NotImplemented
        return getattr(namespace, function.__name__)(*args, **kwargs)

    methods = {name: FUNCTIONS[name] for name in SAME_AS_FUNCTION.split()}
    methods |= {method.__name__: method for method in (clip, reshape, sort, transpose, view)}
    methods["flatten"] = forward(np.ndarray.flatten, "@a order=")
    methods["__array_ufunc__"] = _dispatch_ufunc
    methods["__array_function__"] = dispatch_function
    for operator, name in (UNARY_OPERATORS | COMPARISONS | {"divmod": "divmod"}).items():
        methods[f"__{operator}__"] = _plain(FUNCTIONS[name])
    for operator, name in BINARY_OPERATORS.items():
        methods[f"__{operator}__"] = _plain(FUNCTIONS[name])
        methods[f"__r{operator}__"] = _reflected(FUNCTIONS[name])
        if operator != "matmul":
            methods[f"__i{operator}__"] = _in_place(FUNCTIONS[name])
    for name, method in methods.items():
        setattr(ndarray, name, method)
