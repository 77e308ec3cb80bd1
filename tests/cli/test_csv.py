"""A file as people write it gives the clean file's result, or a message whose option cures it."""

import csv
import datetime
import gzip
import shlex
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpusmote import CrossoverSMOTE
from tests.cli.tables import in_memory

ROWS = range(300)
TABLE = pa.table(
    {
        "amount": [None if row in (4, 250) else 1000.25 + 7 * row for row in ROWS],
        "n": [40 * row for row in ROWS],
        "zip": [f"{row:05}" for row in ROWS],
        "land": [("NA", "Café €", "None")[row % 3] for row in ROWS],
        "day": [datetime.date(2024, 1, 1) + datetime.timedelta(row // 20) for row in ROWS],
        "label": ["ok" if row % 5 else "Fraud" for row in ROWS],
    }
)
EXPECTED = in_memory(CrossoverSMOTE(random_state=0), TABLE)
GERMAN = str.maketrans(",.", ".,")
pytestmark = pytest.mark.usefixtures("small_batches")


def text(separator=",", absent="", **spell):
    rows = [
        [absent if cell is None else spell.get(name, str)(cell) for name, cell in row.items()]
        for row in TABLE.to_pylist()
    ]
    return "".join(separator.join(row) + "\n" for row in [TABLE.column_names, *rows])


def edited(line, old, new):
    lines = text().splitlines(keepends=True)
    assert old in lines[line - 1]
    lines[line - 1] = lines[line - 1].replace(old, new, 1)
    return "".join(lines)


def write(content, name="in.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


READ_AS_IT_IS = {
    "clean": text(),
    "semicolons": text(";"),
    "tabs": text("\t"),
    "byte-order mark and CRLF": "\ufeff" + text().replace("\n", "\r\n"),
    "spaces after separators": text(", "),
    "NA": text(absent="NA"),
    "n/a": text(absent="n/a"),
    "NaN": text(absent="NaN"),
    "titles": "Report\n# by me, today\n\n" + text(),
    "padded titles": "Report,,,,,\nlabel,x,,,,\n,,,,,\n" + text(),
    "blank rows": edited(200, "\n", "\n\n,,,,,\n,\n  \n , ,,,,\n") + ",,,,,,,\n\n",
    "trailing separators": text().replace("\n", ",\n"),
    "day first": text(day="{:%d/%m/%Y}".format),
    "month first": text(day="{:%m/%d/%Y}".format),
    "month names": text(day="{:%d %b %Y}".format),
}
CURED = {
    "decimal commas": (
        text(";", amount=lambda value: str(value).translate(GERMAN)),
        ["'amount'", "row 1 ", "'1000,25'"],
        "--decimal ','",
    ),
    "thousands": (text(amount='"{:,}"'.format), ["'amount'", "'1,000.25'"], "--thousands ','"),
    "whole thousands": (text(n='"{:,}"'.format), ["'n'", "row 26", "'1,000'"], "--thousands ','"),
    "both marks": (
        text(";", amount=lambda value: f"{value:,}".translate(GERMAN)),
        ["'1.000,25'"],
        "--thousands '.' --decimal ','",
    ),
    "currency": (text(amount="${}".format), ["'$1000.25'"], "--unit '$'"),
    "late word": (edited(252, ",", "lost,"), ["'amount'", "row 251 "], "--missing 'lost'"),
    "short years": (text(day="{:%d/%m/%y}".format), ["'01/01/24'"], "--date-format %d/%m/%y"),
    "lookalikes": (edited(7, "Fraud", "fraud "), ["'Fraud'", "'fraud '"], "--lookalikes merge"),
    "Windows": (text().encode("cp1252"), ["UTF-8"], "--encoding cp1252"),
    "UTF-16": (text().encode("utf-16"), ["UTF-8"], "--encoding utf-16"),
}


@pytest.mark.parametrize("case", READ_AS_IT_IS)
def test_read_as_it_is(command, case):
    write(READ_AS_IT_IS[case])
    command.resample("in.csv", "out.parquet")
    assert pq.read_table("out.parquet").equals(EXPECTED)


@pytest.mark.parametrize("case", CURED)
def test_the_message_names_the_cure(command, case):
    content, facts, cure = CURED[case]
    write(content)
    message = command.refusal("in.csv", "out.parquet")
    assert all(fact in message for fact in [*facts, cure]), message
    command.resample("in.csv", "out.parquet", *shlex.split(cure))
    assert pq.read_table("out.parquet").equals(EXPECTED)


def test_full_title_rows_need_skipping(command):
    write("a,b,c,d,e,f\n\n" + text())
    assert "--skip-rows" in command.refusal("in.csv", "out.parquet")
    command.resample("in.csv", "out.parquet", "--skip-rows", 2)
    assert pq.read_table("out.parquet").equals(EXPECTED)


def column(command, cells, *options):
    """The values that a column of these cells is read as."""
    write("x;label\n" + "".join(f"{cell};{row % 3 == 0}\n" for row, cell in enumerate(cells)))
    command.resample("in.csv", "out.parquet", "--force", *options)
    return pq.read_table("out.parquet")["x"].to_pylist()[: len(cells)]


@pytest.mark.parametrize(
    ("cell", "option", "choice", "value"),
    [
        ("01/02/2024", "--date-format", "%d/%m/%Y", datetime.date(2024, 2, 1)),
        ("01/02/2024 10:30", "--date-format", "%m/%d/%Y", datetime.datetime(2024, 1, 2, 10, 30)),
        ("1.234", "--thousands", ".", 1234),
        ("1.234", "--decimal", ".", 1.234),
        ("1,234", "--decimal", ",", 1.234),
    ],
)
def test_an_ambiguous_cell_is_not_guessed(command, cell, option, choice, value):
    write(f"x;label\n{cell};a\n{cell};b\n")
    message = command.refusal("in.csv", "out.parquet")
    assert all(fact in message for fact in (cell, option, choice))
    assert column(command, [cell] * 4, option, choice) == [value] * 4


@pytest.mark.parametrize(
    ("early", "late", "values"),
    [
        ("7", "7.5", [7.0, 7.5]),
        ("7", "007", ["7", "007"]),
        ("7", "0x1F", ["7", "0x1F"]),
        ("7", "+4915112345678", ["7", "+4915112345678"]),
        ("7", "12345678901234567890", ["7", "12345678901234567890"]),
        ("7", "9007199254740993", [7, 2**53 + 1]),
        ("", "7", [None, 7]),
        ("NA", "7", [None, 7]),
        ("NA", "US", ["NA", "US"]),
        ("true", "maybe", ["true", "maybe"]),
    ],
)
def test_the_last_row_can_decide_a_type(command, early, late, values):
    found = column(command, [early] * 256 + [late])[-2:]
    assert list(map(repr, found)) == list(map(repr, values))


def test_numbers_among_placeholders_are_no_category(command):
    write("x,label\n" + "".join(f"{n if n % 9 == 0 else 'unknown'},{n % 2}\n" for n in range(90)))
    assert "--missing 'unknown'" in command.refusal("in.csv", "out.parquet")
    assert column(command, ["1.1", "1.10", "3+"], "--categorical", "x") == ["1.1", "1.10", "3+"]


def test_one_number_among_words_is_text(command):
    cells = [f"word{number}" for number in range(255)] + ["12"]
    assert column(command, cells) == cells


def test_original_cells_keep_their_spelling(command):
    header = 'price,"a ""b"", c",vip,at,label\n'
    rows = [
        f'{n}.123456789012345678900," x,\n""y""",True,2024-01-0{n}T10:00:0{n},{n // 7}.0\n'
        for n in range(1, 10)
    ]
    write(header + "".join(rows))
    command.resample("in.csv", "out.csv")
    assert Path("out.csv").read_text().startswith(header + "".join(rows))
    with open("out.csv", newline="") as file:
        new = list(csv.reader(file))[10:]
    spellings = [(words, vip, at[10], label) for _, words, vip, at, label in new]
    assert spellings == [(' x,\n"y"', "True", "T", "1.0")] * 3


def test_names_are_neither_sql_nor_patterns_nor_markup(command):
    name, strange = "k=v/it's [a]*?.csv", "[/b]\"'); DROP :smile:"
    Path("k=v").mkdir()
    write(
        text().replace("amount", '"' + strange.replace('"', '""') + '"').replace("ok", "[/]"), name
    )
    write("other,label\n1,2\n", "k=v/it's abc.csv")
    said = command.resample(name, "[red]out.parquet").out
    assert strange in said and "[/]" in said and "[red]out.parquet" in said
    assert pq.read_table(Path("[red]out.parquet").absolute())[strange].equals(EXPECTED["amount"])


BROKEN = {
    "short line": (edited(150, ",ok", ""), "Line 150 "),
    "short line below a title": ("Report\n" + edited(150, ",ok", ""), "Line 151 "),
    "long line": (edited(150, ".", ","), "Line 150 "),
    "open quote": (edited(280, ",", ',"'), "stray quote"),
    "no label": (edited(150, "ok", ""), "first in row 149"),
    "no such day": (edited(290, "2024-01-15", "2024-02-30"), "row 289 has '2024-02-30'"),
    "repeated name": (edited(1, "zip", "n"), "2 columns are named 'n'"),
    "one class": (text(label=lambda _: "ok"), "only the class 'ok'"),
    "only a header": ("x,label\n", "no rows"),
    "empty": ("", "is empty"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_file_is_refused(command, case):
    content, fact = BROKEN[case]
    write(content)
    assert fact in command.refusal("in.csv", "out.csv")
    assert not Path("out.csv").exists()


def test_a_stray_quote_is_named_when_the_separator_is_given(command):
    write(BROKEN["open quote"][0])
    assert "stray quote" in command.refusal("in.csv", "out.csv", "--separator", ",")


@pytest.mark.parametrize("kept", [slice(-4), slice(1500)])
def test_a_gzip_file_that_was_cut_short_is_refused(command, kept):
    write(gzip.compress(text().encode())[kept], "in.csv.gz")
    assert "in.csv.gz" in command.refusal("in.csv.gz", "out.csv")
