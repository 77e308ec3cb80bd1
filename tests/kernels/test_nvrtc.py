"""NVIDIA's own compiler accepts every kernel, and makes of it the code that it was tuned for."""

import re
from functools import cache
from typing import NamedTuple

import pytest

from gpusmote.backends.cuda import sources
from tests.emulator import emulated_cupy
from tests.kernels.instantiations import TEMPLATE_ARGUMENTS, expressions

pytestmark = pytest.mark.kernels

ARCHITECTURES = ["sm_75", "sm_80", "sm_90", "sm_100", "sm_120"]
FILES = sorted(path.name for path in sources.FOLDER.glob("*.cu"))
FILLS = [kernel for kernel in TEMPLATE_ARGUMENTS if kernel.startswith("fill_")]
ADDED_BY_CUPY = "-ftz=true"

LOCAL_MEMORY = re.compile(
    r"Function properties for (\w+)\n.*?(\d+) bytes stack frame, "
    r"(\d+) bytes spill stores, (\d+) bytes spill loads"
)
WIDE_STORE = re.compile(r"\bst\.global[\w.:]*\.(v4\.[bfsu]32|v2\.[bfsu]64)\b")
# Without a rounding mode, the assembler is still free to fuse a product with a sum.
FUSED_OR_FUSABLE = re.compile(r"\b(?:(?:fma|mad)\.[\w.]*|(?:mul|add)\.(?:ftz\.)?)f(?:32|64)\b")


class Program(NamedTuple):
    symbols: dict[str, str]  # expression -> mangled name
    log: str
    ptx: str

    def local_memory(self):
        """Expression -> bytes of (stack frame, spill stores, spill loads)."""
        found = {name: tuple(map(int, sizes)) for name, *sizes in LOCAL_MEMORY.findall(self.log)}
        return {expression: found[symbol] for expression, symbol in self.symbols.items()}

    def body(self, expression):
        return self.ptx.split(f".entry {self.symbols[expression]}(")[1].split(".entry ")[0]


def compile_program(code, wanted, architecture):
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")

    def call(function, *arguments):
        status, *results = function(*arguments)
        assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, function.__name__
        return results[0] if results else None

    def text(get_size, get):
        buffer = bytes(call(get_size, program))
        call(get, program, buffer)
        return buffer.decode()

    program = call(nvrtc.nvrtcCreateProgram, code.encode(), b"kernel.cu", 0, [], [])
    try:
        for expression in wanted:
            call(nvrtc.nvrtcAddNameExpression, program, expression.encode())
        # A hit in NVRTC's cache would skip the assembler, and so its report.
        reporting = "--ptxas-options=-v", "--no-cache"
        options = [*sources.OPTIONS, ADDED_BY_CUPY, f"-arch={architecture}", *reporting]
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [*map(str.encode, options)])
        log = text(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
        assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log
        symbols = {
            expression: call(nvrtc.nvrtcGetLoweredName, program, expression.encode()).decode()
            for expression in wanted
        }
        return Program(symbols, log, text(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX))
    finally:
        nvrtc.nvrtcDestroyProgram(program)


@cache
def compile_file(file, architecture):
    kernels = [name for name, found in sources.declarations().items() if found.file == file]
    wanted = [expression for kernel in kernels for expression in expressions(kernel)]
    return compile_program(sources.source(file), wanted, architecture)


def ptx_of(kernel):
    program = compile_file(sources.declarations()[kernel].file, "compute_90")
    return {expression: program.body(expression) for expression in expressions(kernel)}


def test_the_table_lists_every_kernel():
    declared = {name: len(d.template_parameters) for name, d in sources.declarations().items()}
    assert {name: len(values) for name, values in TEMPLATE_ARGUMENTS.items()} == declared
    written = sum((sources.FOLDER / file).read_text().count("__global__") for file in FILES)
    assert written == len(declared)


def test_the_emulator_refuses_a_form_that_is_not_in_the_table():
    with emulated_cupy() as cupy, pytest.raises(AssertionError, match="never compiles"):
        code = sources.source("generate.cu")
        cupy.RawModule(code=code, name_expressions=["fill_modes<int>"]).compile()


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_compiles_with_no_spills_and_no_stack(file, architecture):
    used = compile_file(file, architecture).local_memory()
    assert used and not {expression: sizes for expression, sizes in used.items() if any(sizes)}


@pytest.mark.parametrize("kernel", FILLS)
def test_fills_store_sixteen_bytes_wide(kernel):
    assert [name for name, body in ptx_of(kernel).items() if not WIDE_STORE.search(body)] == []


def test_fast_smote_rounds_each_operation_as_numpy_does():
    for body in ptx_of("fill_modes").values():
        assert "mul.rn" in body and FUSED_OR_FUSABLE.findall(body) == []


def test_these_checks_fail_a_bad_kernel():
    code = """
        template <class T> __global__ void bad(T* out, const int* places) {
          T indexed_at_run_time[256];
          for (int i = 0; i < 256; ++i) indexed_at_run_time[places[i]] = out[i];
          out[0] = fma(indexed_at_run_time[places[256]], out[1], out[2]);
        }
    """
    program = compile_program(code, ["bad<float>"], "sm_90")
    body = program.body("bad<float>")
    assert any(program.local_memory()["bad<float>"])
    assert FUSED_OR_FUSABLE.search(body) and not WIDE_STORE.search(body)
