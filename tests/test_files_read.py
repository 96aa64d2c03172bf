"""Files as people save them give the clean file's values, or a message that names the cause."""

import io
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from suffice.core.errors import DataError
from suffice.data.files import read_table

NAN, INF = np.nan, np.inf


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("text", "last_line"),
    [
        ("x,y\n1.5,a\n-2,b\n1300,c\n", 4),
        ("\ufeffx;y\r\n1,5;a\r\n-2;b\r\n1300;c", 4),
        ("x\ty\r1.5\ta\r-2\tb\r1300\tc\r", 4),
        ("y|x\na|1.5\nb|-2\nc|1 300\n", 4),
        ("  x   y\n 1.5  a \n-2  b\n1300 c\n", 4),
        ("sep=;\nx;y\n1,5;a\n-2;b\n1.300,0;c\n", 5),
        ('x,y\n1.5,a\n-2,b\n"1,300",c\n', 4),
        ("Trial 7, spring, north\n\nx,y\n1.5,a\n\n-2,b\n   \n,\n1300,c\n,\n\n", 9),
        ("Trial,\nStation:,12\ny,x\na,1.5\nb,-2\nc,1300\n", 6),
        ("# by A, B\nx,y\n1.5,a\n# moved\n# wet, cold\n-2,b\n1300,c\n", 7),
        ("#by A,B\nx,y\n1.5,a\n-2,b\n1300,c\n", 5),
        ("# x,y\n1.5,a\n-2,b\n1300,c\n", 4),
        ("x,y,\n1.5,a,\n-2,b\n1300,c,,\n", 4),
        ("x,y\n1.5,a,\n-2,b,\n1300,c,\n", 4),
        (" X ,y\n\u00a01.5 ,a\n−2,b\n１３００,c\n", 4),
        ('x,y\n1.5,"a\n\nb"\n-2,"say ""b"""\n1300,c\n', 6),
        ('"x", "y"\n1.5, "a, b"\n-2, "b"\n1300, 5" nail\n', 4),
        ("y,x\na,1.5\nb,-2\nc,1300\n\nTotal,1299.5\nMean:,433\n", 4),
        ("x\n1,5\n-2\n1300\n", 4),
        ("x\n1,50\n-2,00\n1300,00\n", 4),
        ("My trial, again\n\nx\n1.5\n-2\n+1.3E3\n", 6),
        ("```\nx,y\n1.5,a\n-2,b\n1300,c\n```\n", 5),
        ("y,x\n#1,1.5\n#N/A,-2\n# 3,1300\n", 4),
    ],
)
def test_spellings_of_one_table(read, text, last_line):
    table = read(text)
    assert_array_equal(table.numbers("x"), [1.5, -2, 1300])
    assert table.numeric_names() == [table.find("x")]
    assert table.place(2) == f"line {last_line}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("x,y\n", "no rows"),
        (b"\x00\x01\x02junk", "binary"),
        ("x,é\n1,2\n".encode("cp1252"), "--encoding"),
        ("x\n1\n".encode("utf-16"), "--encoding"),
        ("x,y\n1,2\n3\n4,5\n", "Line 3 .* 1 cell, but the header on line 1 has 2"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "Line 3 .* 3 cells"),
        ("x,y\n1,2,3\n4,5,6\n", "Line 2 .* 3 cells"),
        ('x,y\n1,"a\n2,b\n3,c\n', "Line 2 opens a quote"),
        ('x,y\n1,"a\n2,"b\n3,c\n', "Line 2 opens a quote"),
        ("x,y\n1,a\n\nabout 2,b\n3,c\n", "'x', line 4: 'about 2' is not a number"),
        ("k,x\n\na,oops\nb,1\nc,2\n", "line 3: 'oops'"),
        ("x\noops\n1\n2\n", "line 2: 'oops'"),
        ("x\n1\nabout 2\n3\n", "line 3: 'about 2'"),
        ("x,y\nkg,m\n1,2\n", "line 2: 'kg'.*unit"),
        ("x\n1\n#DIV/0!\n2\n", "line 3: '#DIV/0!'"),
        ("x\n1\n10²\n2\n", "line 3: '10²'"),
        ("x\n1\n<2\n", "line 3: '<2' is a limit"),
        ("x;y\n1,234;a\n12;b\n", "line 2: '1,234'.*--decimal"),
        ("x;y\n1.234;a\n12;b\n", "line 2: '1.234'.*--decimal"),
        ("x\n1.234\n2.345\n1,5\n", "line 2: '1.234'.*--decimal"),
        ("x;y\n1.5;a\n2.5;a\n3,5;b\n", "line 4: '3,5'.*--decimal"),
        ("1,5\n2,5\n", "Line 1 .'1,5'.*--delimiter"),
        ("x,2019,2020\na,1,2\nb,3,5\n", "Line 1 .*--header"),
        (",0\n0,1.5\n1,2.5\n", "Line 1 .*--header"),
        ("1.5,oops\n2.5,3\n3.5,4\n", "Line 1 .*oops.*--no-header"),
        ("G\nA\nG\n", "Line 1 .*--no-header"),
        ("x,x\n1,2\n", "columns 1 .* and 2"),
        ("a,b\n1,2\n", "no column 'x'. The columns are 'a', 'b'"),
    ],
)
def test_messages(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text).numbers("x")


@pytest.mark.parametrize(
    ("text", "options", "name", "expected"),
    [
        ("x\n1,234\n", {"decimal": ","}, "x", [1.234]),
        ("x\n1,234\n", {"decimal": "."}, "x", [1234]),
        ("x;y\n1.234;0,5\n", {}, "x", [1234]),
        ("x;y\n1,234;0,5\n", {}, "x", [1.234]),
        ("x\n1,234,567\n1,234\n12\n", {}, "x", [1234567, 1234, 12]),
        ("Weight, kg\n1,5\n2\n", {}, "weight,  kg", [1.5, 2]),
        ("sea level\n1 500\n2\n", {}, "sea level", [1500, 2]),
        ("1,5\n2,5\n", {"delimiter": "none"}, "column 1", [1.5, 2.5]),
        ("1,5\n2,5\n", {"delimiter": ","}, "column 2", [5, 5]),
        ("1,5;2\n2,5;3\n", {}, "column 1", [1.5, 2.5]),
        ("NA\n1\n2\n", {}, "column 1", [NAN, 1, 2]),
        ("a,\nb,1\nc,2\n", {}, "column 2", [NAN, 1, 2]),
        ("x,2019,2020\na,1,2\n", {"header": True}, "2020", [2]),
        ("1.5,oops\n2.5,3\n", {"header": False}, "column 1", [1.5, 2.5]),
        ("身高,体重\n170,60\n".encode("gb18030"), {"encoding": "gb18030"}, "体重", [60]),
        ("x,x,y\n1,2,3\n", {}, "y", [3]),
        ("x,y\nna,1\nN/A,1\n,1\nNull,1\n-Inf,1\n", {}, "x", [NAN] * 4 + [-INF]),
    ],
)
def test_values(read, text, options, name, expected):
    assert_array_equal(read(text, **options).numbers(name), expected)


def test_whatever_is_skipped_or_assumed_is_noted(read):
    assert read("x\n1\n\n").notes == []
    assert "no header" in read("1\n2\n").notes[0]
    title, blank, total = read("Trial\nk,x\na,1\n\nb,2\nTotal,3\n").notes
    assert "'Trial'" in title
    assert "line 4" in blank
    assert "line 6 ('Total')" in total
    assert read("k,x\naverage,1\ngood,2\naverage,3\n").n_rows == 3


def test_kinds_of_column(read):
    table = read(",c,e,s,none,w\n0,<150,Yes, a ,,1\n1,≥ 5,0,NA,,two\n2,7,,None,NA,3\n3,,1.0,a,,4\n")
    assert table.numeric_names() == ["c", "e", "w"]
    assert_array_equal(
        table.numbers_or_bounds("c")[1], [[-INF, 5, 7, NAN], [150, INF, 7, NAN], [1, 0, 0, 0]]
    )
    assert_array_equal(table.events("e"), [1, 0, NAN, 1])
    assert table.labels("s").tolist() == ["a", None, "None", "a"]
    with pytest.raises(DataError, match="line 3: '2' is not an event"):
        read("e\n1\n2\n").events("e")


def test_late_surprises_in_a_long_file(read):
    text = "x,y\n" + "1,NA\n" * 300_000
    table = read(text + "2.5,7\n")
    assert table.numeric_names() == ["x", "y"]
    assert table.numbers("x").sum() == 300_002.5
    with pytest.raises(DataError, match="line 300002: 'oops'"):
        read(text + "oops,7\n").numbers("x")


def test_long_lines(read):
    assert_array_equal(read(f"x,y\n1,{'a' * 3_000_000}\n2,b\n").numbers("x"), [1, 2])
    names = ",".join(f"c{j}" for j in range(2000))
    assert len(read(f"{names}\n{','.join(['1.5'] * 2000)}\n").numeric_names()) == 2000


def test_workbook(read):
    rows = [[], [None, "Trial"], [None, "x", "y", "z"], [None, 1.234, 1.234, 1], []]
    content = workbook(
        cover=[["Read me"]], first=[*rows, [None, 2, "<5", "#DIV/0!"]], second=[["v"], ["1,5"]]
    )
    table = read(content, "data.xlsx")
    assert table.names == ["x", "y", "z"]
    assert_array_equal(table.numbers("x"), [1.234, 2])
    assert_array_equal(table.numbers_or_bounds("y")[1].upper, [1.234, 5])
    with pytest.raises(DataError, match="row 6: '#DIV/0!'"):
        table.numbers("z")
    assert_array_equal(read(content, "data.xlsx", sheet="Second").numbers("v"), [1.5])
    with pytest.raises(DataError, match=r"no sheet 'third'.*'second'"):
        read(content, "data.xlsx", sheet="third")
    with pytest.raises(DataError, match="damaged"):
        read(content[:500], "data.xlsx")


def test_parquet(read):
    frame = pd.DataFrame({"x": [1.5, None, 3], "e": [True, False, True]}, index=[3, 1, 7])
    content = frame.assign(k=pd.Categorical(["a", None, "b"]), v=[[1], [2], []]).to_parquet()
    table = read(content, "data.parquet")
    assert table.numeric_names() == ["x"]
    assert_array_equal(table.numbers("x"), [1.5, NAN, 3])
    assert_array_equal(table.events("e"), [1, 0, 1])
    assert table.labels("k").tolist() == ["a", None, "b"]
    assert table.place(0) == "row 1"
    with pytest.raises(DataError, match="'v' holds list"):
        table.numbers("v")
    with pytest.raises(DataError, match="damaged"):
        read(content[:-9], "data.parquet")


def test_missing_file_and_directory(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(DataError, match=f"Cannot read .*{path.name}"):
            read_table(path)


def test_standard_streams_work_without_importing_pandas(tmp_path):
    script = """
import sys
from suffice.data.files import read_table, write_table
table = read_table("-")
table.numeric_names(), table.numbers_or_bounds("x"), table.events("e")
added = {"y": table.numbers("x"), "l": table.labels("k")}
write_table(table, added, "-")
assert not {"python_calamine", "pyarrow.parquet"} & set(sys.modules)
write_table(table, added, "out.parquet")
read_table("out.parquet").numbers("x")
assert "pandas" not in sys.modules
"""
    text = "x;e;k\n1,5;1;é\n\nNA;0;=b\n".encode()
    run = subprocess.run(
        [sys.executable, "-c", script], input=text, capture_output=True, cwd=tmp_path
    )
    assert run.stderr == b""
    assert run.stdout.decode() == "x,e,k,y,l\n1.5,1,é,1.5,é\nNA,0,'=b,,'=b\n"
