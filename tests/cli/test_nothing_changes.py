"""The command writes every original row and cell, or it refuses and names the cause."""

import csv
import datetime
import gzip
import io
import random
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpusmote.files import csv_rows
from gpusmote.files.csv import CsvSource
from gpusmote.files.parquet import ParquetSource
from gpusmote.files.spelling import Spelling

LABELS = [0, 0, 0, 0, 1, 1]


def write_rows(rows, name="in.csv", **dialect):
    with open(name, "w", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)


def read_rows(name="out.csv"):
    with open(name, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def write_folder(*columns, **options):
    Path("in").mkdir()
    for number, column in enumerate(columns):
        labels = np.arange(len(column)) % 3 == 0
        pq.write_table(pa.table({"c": column, "label": labels}), f"in/{number}.parquet", **options)


@pytest.mark.parametrize("seed", range(60))
def test_any_csv_dialect(command, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(csv_rows, "BLOCK_CHARACTERS", rng.choice([200, 10**6]))
    pieces = rng.sample(['"', ",", ";", "\t", "|", "\n", "\r\n", " ", "é", "\\", "'", "\ufeff"], 4)
    columns = {
        "text": lambda: "w" + "".join(rng.choices([*pieces, "x", "y"], k=rng.randrange(6))),
        "word": lambda: rng.choice(["NA", "None", "-", "", "red", "green", "=A1"]),
        "number": lambda: rng.choice(["", f"{rng.uniform(-9, 9):.4f}", "1e3", "2.50"]),
        "code": lambda: f"{rng.randrange(99):04}",
    }
    names = rng.sample([*columns, "label"], 5)
    rows = [names] + [
        [columns[name]() if name in columns else "ab"[row % 4 == 0] for name in names]
        for row in range(40)
    ]
    separator, ending = rng.choice(",;\t|"), rng.choice(["\n", "\r\n"])
    text = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(rows)
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16"])
    content = text.getvalue().removesuffix(rng.choice(["", ending])).encode(encoding)
    name = rng.choice(["in.csv", "in.data", "in.tsv.gz"])
    Path(name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)

    options = ["--encoding", encoding] * (encoding == "utf-16")
    if command.attempt(name, "out.csv", *options).status:
        assert "--quote '\"'" in command.refusal(name, "out.csv", *options)
        command.resample(name, "out.csv", "--quote", '"', *options)
    assert read_rows()[:41] == rows


@pytest.mark.parametrize("seed", range(40))
def test_stray_quotes_lose_no_row(command, seed):
    rng = random.Random(seed)
    rows = [[f"n{row}", f"t{row}", "ab"[row % 3 == 0]] for row in range(9)]
    opened, closed = sorted(rng.sample(range(9), 2))
    place = rng.randrange(2)
    rows[opened][place] = '"' + rows[opened][place]
    rows[closed][rng.choice([place, place, 1 - place])] += rng.choice(['"', '"', '" x', ""])
    separator, rows = rng.choice(",\t"), [["id", "note", "label"], *rows]
    Path("in.txt").write_text("".join(separator.join(row) + "\n" for row in rows))
    message = command.refusal("in.txt", "out.csv")
    assert f"Line {opened + 2} " in message and "--quote none" in message
    command.resample("in.txt", "out.csv", "--quote", "none")
    assert read_rows()[:10] == rows


@pytest.mark.parametrize(
    ("text", "line"),
    [('label,c\na,x\na,y\nb,"z\nb,w\n', 4), ('"c,label\nx,a\n', 1), ('"c"d,label\nx,a\n', 1)],
)
def test_a_stray_quote_at_either_end_is_refused(command, text, line):
    Path("in.csv").write_text(text)
    assert f"Line {line} " in command.refusal("in.csv", "out.csv")


def related_columns(rng, n_rows):
    small = rng.integers(0, 100, n_rows)
    large = rng.integers(2**62, 2**63, n_rows)
    families = [
        [
            pa.array(small, pa.int8()),
            pa.array(large),
            pa.array(large.astype(np.uint64) * 2),
            pa.array(rng.normal(size=n_rows).astype(np.float32)),
            pa.array(rng.normal(size=n_rows)),
            pa.array([Decimal(int(n)) / 100 for n in large], pa.decimal128(22, 2)),
            pa.array([Decimal(int(n)) / 1000 for n in small], pa.decimal128(5, 3)),
        ],
        [
            pa.array(small * 2 * 10**12, pa.timestamp("ms")),
            pa.array(large // 1000 * 1000, pa.timestamp("ns")),
            pa.array(small, pa.timestamp("us", "UTC")),
            pa.array(small.astype(np.int32), pa.date32()),
        ],
        [
            pa.array(small.astype(str)),
            pa.array(small.astype(str)).cast(pa.large_string()),
            pa.array(small.astype(str)).dictionary_encode(),
            pa.array([bytes([n + 128]) for n in small]),
        ],
        [
            pa.array([[n] for n in large]),
            pa.array([[n / 7] for n in small]),
            pa.array([[Decimal(int(n)) / 100] for n in small]),
        ],
    ]
    return families[rng.integers(len(families))]


@pytest.mark.parametrize("seed", range(60))
def test_any_two_parquet_types(command, seed):
    rng = np.random.default_rng(seed)
    family = related_columns(rng, 9)
    first, second = (family[place] for place in rng.integers(len(family), size=2))
    write_folder(first, second.take(pa.array([None, *range(8)])))
    if first.type != second.type and command.attempt("in", "tried.parquet").status:
        assert "files" in command.refusal("in", "out.parquet")
    else:
        command.resample("in", "out.parquet")
        cells = pq.read_table("out.parquet")["c"][:18].to_pylist()
        assert cells == [*first.to_pylist(), None, *second[:8].to_pylist()]


@pytest.mark.parametrize("nest", [lambda cell: cell, lambda cell: [{"at": cell}, None]])
def test_int96_keeps_distant_times(command, nest):
    times = [datetime.datetime(2024, 1, 2, 3, 4), datetime.datetime.max, datetime.datetime.min]
    cells = list(map(nest, [*times, None, *times]))
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    write_folder(pa.array(cells[:1]), pa.array(cells[1:]), **options)
    command.resample("in", "out.parquet")
    assert pq.read_table("out.parquet")["c"][:7].to_pylist() == cells


def test_int96_keeps_nanoseconds(command):
    precise = pa.array(np.arange(6) * (10**17 + 1), pa.timestamp("ns"))
    distant = pa.array([datetime.datetime(9999, 1, 1)])
    write_folder(precise, distant, use_deprecated_int96_timestamps=True)
    command.resample("in/0.parquet", "out.parquet")
    assert pq.read_table("out.parquet")["c"][:6].equals(pa.chunked_array([precise]))
    assert "nanoseconds" in command.refusal("in", "both.parquet")


def test_a_column_may_be_categorical_in_only_some_files(command):
    write_folder(pa.array(["a", "b"]).dictionary_encode(), pa.array(["c", "a"]))
    command.resample("in", "out.parquet")
    assert pq.read_table("out.parquet")["c"].to_pylist() == ["a", "b", "c", "a"]


@pytest.mark.parametrize("shift", [0, 100])
def test_files_may_have_their_own_categories(command, shift):
    parts = [[f"shop {part * shift + n}" for n in range(100)] for part in range(3)]
    narrow = pa.dictionary(pa.int8(), pa.string())
    write_folder(*(pa.array(part).dictionary_encode().cast(narrow) for part in parts))
    command.resample("in", "out.parquet")
    result = pq.read_table("out.parquet")["c"]
    assert shift or result.type == pq.read_schema("in/0.parquet").field("c").type
    assert result[:300].to_pylist() == [shop for part in parts for shop in part]


def test_a_parquet_page_with_a_wrong_checksum_is_refused(command):
    table = pa.table({"c": ["intact"] * 6, "label": LABELS})
    options = {"write_page_checksum": True, "compression": "none", "write_statistics": False}
    pq.write_table(table, "in.parquet", **options)
    Path("in.parquet").write_bytes(Path("in.parquet").read_bytes().replace(b"intact", b"broken"))
    assert "checksum" in command.refusal("in.parquet", "out.parquet")


@pytest.mark.parametrize("level", [0, 6])
def test_any_damage_to_a_gzip_file_is_refused(command, level):
    text = "x,label\n" + "".join(f"{row}.5,{row % 3 // 2}\n" for row in range(50))
    whole = gzip.compress(text.encode(), level)
    for at in range(16, len(whole), len(whole) // 12):
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]:
            Path("in.csv.gz").write_bytes(damaged)
            assert "in.csv.gz" in command.refusal("in.csv.gz", "out.csv")


@pytest.mark.parametrize("word", ["unknown", "-999"])
def test_missing_empties_numbers_and_leaves_text(command, word):
    rows = [[word if n == 1 else n, word if n < 2 else "wed", y] for n, y in enumerate(LABELS)]
    write_rows([["age", "status", "label"], *rows])
    command.resample("in.csv", "out.csv", f"--missing={word}", "--categorical", "status")
    assert read_rows()[1:4] == [["0", word, "0"], ["", word, "0"], ["2", "wed", "0"]]


@pytest.mark.parametrize("level", ["None", "-", "NA", "nan", "?"])
@pytest.mark.parametrize("others", [["1", "2"], ["true", "false"]])
def test_levels_that_look_like_placeholders_are_kept(command, level, others):
    cells = [level, level, level, *others, *others]
    write_rows([["c", "label"], *zip(cells, cells, strict=True)])
    command.resample("in.csv", "out.parquet", "--categorical", "c", "label")
    assert pq.read_table("out.parquet")[:7].to_pydict() == {"c": cells, "label": cells}
    if level in ("None", "-"):
        command.resample("in.csv", "out.csv")
        assert [label for _, label in read_rows()[1:8]] == cells
    else:
        assert "--categorical 'label'" in command.refusal("in.csv", "out.csv")


@pytest.mark.parametrize("row", [0, 5])
def test_a_long_line_is_kept_up_to_the_limit(command, monkeypatch, row):
    monkeypatch.setattr(csv_rows, "BLOCK_CHARACTERS", 1000)
    cells = ["long" * 10**6 if at == row else "short" for at in range(6)]
    write_rows([["c", "label"], *zip(cells, LABELS, strict=True)])
    command.resample("in.csv", "out.parquet")
    assert pq.read_table("out.parquet")["c"][:6].to_pylist() == cells
    monkeypatch.setattr(csv_rows, "MOST_CHARACTERS", 10**6)
    assert "1,000,000 characters" in command.refusal("in.csv", "out.csv")


@pytest.mark.parametrize(
    "row", ["{n}.5,{n}{n},{y}", "{n}.5,name{n},c{y}", "u{y},v{y},c{y}", "{n}7, Private, <={y}K"]
)
def test_a_file_with_no_header(command, row):
    lines = [row.format(n=n + 1, y=y) for n, y in enumerate(LABELS)]
    Path("in.data").write_text("\n".join(lines))
    rows = [[cell.strip() for cell in line.split(",")] for line in lines]
    for target in "2", rows[0][2]:
        assert "--no-header" in command.refusal("in.data", "out.csv", "--target", target)
    command.resample("in.data", "out.csv", "--target", "2", "--no-header")
    assert read_rows()[:7] == [["0", "1", "2"], *rows]


@pytest.mark.parametrize(
    ("names", "options"),
    [("0,1,2", []), ("2023,2024,label", []), ("2023,2024,2025", ["--skip-rows", 0])],
)
def test_a_header_of_numbers(command, names, options):
    Path("in.csv").write_text(names + "".join(f"\n{n},{n},{y}" for n, y in enumerate(LABELS)))
    command.resample("in.csv", "out.csv", "--target", names.split(",")[2], *options)
    assert read_rows()[0] == names.split(",")


@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
def test_batches_stay_small_where_late_text_is_long(command, monkeypatch, name):
    monkeypatch.setattr(csv_rows, "BLOCK_CHARACTERS", 50_000)
    monkeypatch.setattr("gpusmote.files.source.BATCH_BYTES", 100_000)
    monkeypatch.setattr("gpusmote.files.parquet_file.BATCH_BYTES", 100_000)
    cells = ["a"] * 20_000 + ["b" * 2000] * 500
    if name == "in.csv":
        write_rows([["c", "label"], *zip(cells, range(len(cells)), strict=True)])
        source = CsvSource(Path(name), "label", [], csv_rows.Dialect(), Spelling())
    else:
        pq.write_table(pa.table({"c": cells, "label": range(len(cells))}), name)
        source = ParquetSource(Path(name), "label", [])
    list(source.labels())
    batches = list(source.batches())
    assert max(batch.nbytes for batch in batches) < 150_000 and len(batches) < 40
    rows = source.typed(pa.concat_tables(batches))
    assert rows.to_pydict() == {"c": cells, "label": list(range(len(cells)))}
