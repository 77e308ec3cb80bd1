"""The kernel sources, and what their declarations say. Needs no CuPy."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[2]
# A wheel holds the kernels inside the package; a checkout holds them beside it.
FOLDER = _PACKAGE / "kernels" if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent / "kernels"

# Fused multiply-add would round differently from NumPy. Kernels that want it call fma().
OPTIONS = ("--std=c++17", "--fmad=false", "--device-int128")

_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_KERNEL = re.compile(
    r"template <([^>]*)>\n__global__ void __launch_bounds__\(.*\)\n(\w+)\(([^)]*)\)"
)


@dataclass(frozen=True)
class Declaration:
    file: str
    template_parameters: tuple[str, ...]
    parameter_types: tuple[str, ...]


def source(file: str) -> str:
    """A file with its includes pasted in, since CuPy's disk cache ignores included files."""
    return _INCLUDE.sub(lambda match: source(match[1]), (FOLDER / file).read_text("utf-8"))


@cache
def declarations() -> dict[str, Declaration]:
    """Every kernel, by name."""
    return {
        name: Declaration(
            path.name,
            tuple(entry.split()[-1] for entry in template.split(",")),
            tuple(entry.replace("const ", "").split()[0] for entry in parameters.split(",")),
        )
        for path in sorted(FOLDER.glob("*.cu"))
        for template, name, parameters in _KERNEL.findall(path.read_text("utf-8"))
    }
