"""The command's options and its help."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

import gpusmote
from gpusmote.cli.methods import DEFAULT_METHOD, METHODS, parameters_of
from gpusmote.core.capabilities import Reads
from gpusmote.files.file_types import ENDINGS


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"gpusmote: {message}. See {self.prog} --help.\n")


class InOrder(argparse.Action):
    """The options that make up the steps go into one list, since their order ties them together."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option: Any = None) -> None:
        namespace.steps = [*namespace.steps, (self.dest, values)]


def install_command(extra: str) -> str:
    checkout = Path(gpusmote.__file__).parents[1]
    path = checkout if (checkout / "kernels").is_dir() else "path/to/gpusmote"
    return f'pip install "{path}[{extra}]"'


def build_parser() -> Parser:
    parser = Parser(prog="gpusmote", description=gpusmote.__doc__)
    parser.add_argument("--version", action="version", version=f"gpusmote {gpusmote.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    about = "Copy a CSV or Parquet table, adding rows to its rare classes or dropping common ones."
    resample = commands.add_parser(
        "resample",
        help=about,
        description=about,
        usage="%(prog)s IN OUT --target COLUMN [options]",
        epilog=_method_list(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    _add_input_options(resample)
    _add_resampling_options(resample)
    _add_csv_options(resample)

    about = "Cross-validate boosted trees on a table, and say whether resampling helps."
    usage = "%(prog)s IN --target COLUMN [options]"
    compare = commands.add_parser("compare", help=about, description=about, usage=usage)
    _add_input_options(compare)
    _add_comparing_options(compare)
    _add_csv_options(compare)

    about = "Report on the GPU, and compare its kernels with NumPy."
    check = commands.add_parser("check", help=about, description=about)
    check.add_argument(
        "--device", default="auto", help="auto, cuda or cuda:N; all but auto fail without that GPU"
    )
    return parser


def _add_input_options(parser: Parser) -> None:
    add = parser.add_argument
    add("input", metavar="IN", type=Path, help="a file, or a folder of Parquet files")
    add(
        "--target",
        metavar="COLUMN",
        required=True,
        help="the column of class labels (numbers for smoter)",
    )
    parser.set_defaults(steps=[])
    add(
        "--categorical",
        metavar="COLUMN",
        nargs="+",
        action="extend",
        default=[],
        help="columns of codes, whose values are copied and never synthesised",
    )
    add(
        "--lookalikes",
        choices=("merge", "keep"),
        help="what to do with labels that differ only in case or spaces",
    )


def _add_comparing_options(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--scoring",
        metavar="NAME",
        default="average_precision",
        help="what the advice rests on: average_precision (default), roc_auc, balanced_accuracy, "
        "f1, brier, or a scorer of scikit-learn's",
    )
    add("--groups", metavar="COLUMN", help="rows with one value here stay in one fold")
    add("--folds", metavar="N", type=_count, help="default: two shuffles of five")
    add("--max-rows", metavar="N", type=_count, default=50_000, help="sample (default: 50000)")
    add("--seed", metavar="N", type=_count, default=0, help="for the sample and the folds")


def _add_resampling_options(parser: Parser) -> None:
    add = parser.add_argument
    add("output", metavar="OUT", type=Path, help=f"ends in {', '.join(ENDINGS)}")
    add(
        "--method",
        metavar="NAME",
        choices=METHODS,
        action=InOrder,
        help=f"see below (default: {DEFAULT_METHOD}). Several run in turn, each with the --set and "
        "--strategy that follow it",
    )
    add("--set", metavar="NAME=VALUE", action=InOrder, help="a parameter of the method")
    add(
        "--strategy",
        action=InOrder,
        help="auto (grow all classes to the largest, or cut them to the smallest), minority, "
        "majority, not-minority, not-majority, all, a ratio such as 0.5, or final counts such as "
        "fraud=5000,refund=2000. A cleaning method takes a name, or the labels to clean",
    )
    add("--seed", metavar="N", type=_count, help="makes the result repeatable")
    add("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    add(
        "--continuous",
        metavar="COLUMN",
        nargs="+",
        action="extend",
        default=[],
        help="columns to synthesise as plain numbers, though their values are whole or only two",
    )
    add(
        "--mark",
        metavar="COLUMN",
        nargs="?",
        const="synthetic",
        help="add a column that is true in new rows (default name: synthetic)",
    )
    add(
        "--donor",
        metavar="COLUMN",
        nargs="?",
        const="donor",
        help="add a column with the input row, from 0, that each row is or came from "
        "(default name: donor)",
    )
    add("--force", action="store_true", help="replace OUT if it exists")
    add("--quiet", action="store_true", help="print only warnings and errors")


def _add_csv_options(parser: Parser) -> None:
    add = parser.add_argument_group("CSV input (a message says when one is needed)").add_argument
    add("--decimal", metavar="MARK", choices=(".", ","), help="the decimal mark: . or ,")
    add("--thousands", metavar="MARK", type=_character, help="the mark between groups of digits")
    add("--unit", metavar="TEXT", action="append", default=[], help="to drop from numbers, as $")
    add("--missing", metavar="TEXT", action="append", default=[], help="means no number or date")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    add("--separator", metavar="MARK", type=_character, help=r"between cells; \t is a tab")
    add("--skip-rows", metavar="N", type=_count, help="the number of lines above the header")
    add("--no-header", action="store_true", help="name the columns by position, from 0")
    add("--quote", metavar="MARK", type=_quote, help='around cells, or none (default: ")')
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: UTF-8)")


def _method_list() -> str:
    lines = ["methods and their parameters (* holds the whole input in memory):"]
    for name, sampler in METHODS.items():
        own = ", ".join(entry for entry in parameters_of(name) if entry != "n_jobs")
        star = "*" * (sampler().capabilities.reads is Reads.TABLE)
        lines.append(f"  {name + star:15}{sampler.__name__:17}  {own}")
    return "\n".join(map(str.rstrip, lines))


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 0")
    return int(text)


def _quote(text: str) -> str:
    return "" if text == "none" else _character(text)


def _character(text: str) -> str:
    character = text.replace(r"\t", "\t")
    if len(character) != 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not one character")
    return character
