"""Every set of template arguments with which the product may launch each kernel.

NVRTC compiles all of these, and the emulator refuses any other, so the two cannot drift apart.
"""

from itertools import product

FLOATS = ("float", "double")
BITS = ("u8", "u16", "u32", "u64")
ROWS = ("int", "i64")
FLAGS = ("false", "true")

# Kernel -> the values of each of its template parameters.
TEMPLATE_ARGUMENTS = {
    "column_extremes": [FLOATS],
    "column_histograms": [FLOATS],
    "column_summaries": [FLOATS + BITS],
    "count_labels": [BITS],
    "select_rows": [BITS, FLAGS],
    "fill_words": [("u32",)],
    "fill_gaps": [FLOATS],
    "fill_signs": [FLOATS],
    "fill_modes": [FLOATS],
    "fill_copies": [BITS],
    "fill_crossed": [BITS],
    "fill_bins": [FLOATS],
    "fill_jitter": [FLOATS],
    "fill_edges": [FLOATS, FLAGS],
    "fill_blends": [FLOATS],
    "fill_from_floats": [("float",)],
    "fill_from_doubles": [FLOATS + BITS],
    "column_sums": [FLOATS],
    "draw_integers": [("i64",)],
    "drop_entries": [FLAGS],
    "standardise": [FLOATS],
    "copy_lines": [BITS],
    "unpack_order": [("i64",)],
    "nearest": [FLOATS, ("0", "1", "2")],
    "merge_nearest": [FLOATS, ("0", "1", "2")],
    "run_keys": [("float",)],
    "nearest_in_leaves": [("float",), ROWS],
    "blend_steps": [FLOATS, ROWS],
    "running_sums": [("u64",)],
}


def expressions(kernel):
    return [f"{kernel}<{', '.join(chosen)}>" for chosen in product(*TEMPLATE_ARGUMENTS[kernel])]


def check_listed(expression):
    """Refuse an unlisted form of a listed kernel. test_nvrtc.py finds the unlisted kernels."""
    kernel = expression.partition("<")[0]
    if kernel in TEMPLATE_ARGUMENTS and expression not in expressions(kernel):
        raise AssertionError(f"NVRTC never compiles {expression}: add it to {__file__}")
