"""Rerun the paper's experiments. Markdown goes to standard output, progress to standard error."""

import argparse
import io
import sys
import warnings
from contextlib import redirect_stdout
from importlib.metadata import PackageNotFoundError
from pathlib import Path

from bench.common.datasets import folder_of_real_files
from bench.reproduce import pictures, quality, scaling, speed
from bench.reproduce.run import Run

QUALITY = {
    "figures1-3": pictures.figures_1_to_3,
    "table3": quality.table_3,
    "table6": quality.table_6,
}
TIMING = {"table4": speed.table_4, "table7": speed.table_7, "figures4-5": scaling.figures_4_and_5}
PARTS = QUALITY | TIMING
CHOICES = {"quality": QUALITY, "timing": TIMING} | {name: [name] for name in PARTS}


def parse(arguments):
    parser = argparse.ArgumentParser(prog="python -m bench.reproduce", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="little data, as a trial run")
    parser.add_argument("--data", type=folder_of_real_files, help="the folder of the real files")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("results/reproduce"),
        help="for tables, pictures and the results to resume from; default %(default)s",
    )
    parser.add_argument(
        "--only", nargs="+", action="extend", choices=CHOICES, metavar="PART", help="%(choices)s"
    )
    parser.add_argument("--fresh", action="store_true", help="drop these parts' saved results")
    return parser.parse_args(arguments)


def run_part(name, options):
    run = Run(name, options.out, options.data, options.quick, options.fresh)
    with redirect_stdout(io.StringIO()) as markdown, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # many folds have only a few minority rows
        PARTS[name](run)
    caveat = "Quick mode: a trial run, not comparable with the paper.\n\n" * options.quick
    text = caveat + markdown.getvalue()
    (run.folder / f"{name}.md").write_text(text)
    print(text, flush=True)


def main(arguments=None):
    options = parse(arguments)
    chosen = {name for choice in options.only or PARTS for name in CHOICES[choice]}
    try:
        for name in filter(chosen.__contains__, PARTS):
            run_part(name, options)
    except PackageNotFoundError as error:
        sys.exit(f"{error.name} is not installed. Run: pip install '.[bench,plot]'")
    except KeyboardInterrupt:
        sys.exit("\nStopped. The same command, without --fresh, resumes from here.")


if __name__ == "__main__":
    main()
