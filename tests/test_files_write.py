"""Written files keep the input's values, and never damage a file that exists."""

import os

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from suffice.core.atomic import atomic_write
from suffice.core.errors import DataError
from suffice.data.files import read_table, write_table


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text('id;x;n;=k;c\n007;-1,5;1.234;=1+1;<0,5\n008;1,234;12;"a,""b""\nc";NA\n')
    return path


@pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.parquet"])
def test_round_trip(source, name):
    added = {"X": np.array([0.1 + 0.2, np.nan]), "i": np.array([-1, 2]), "s": ["@a", None]}
    assert write_table(read_table(source), added, source.with_name(name)) == ["X_2", "i", "s"]
    table = read_table(source.with_name(name))
    assert table.names == ["id", "x", "n", "=k", "c", "X_2", "i", "s"]
    assert table.labels("id").tolist() == ["007", "008"]
    assert table.labels("=k").tolist() == ["=1+1", 'a,"b"\nc']
    assert table.labels("s").tolist() == ["@a", None]
    assert_array_equal(table.numbers("x"), [-1.5, 1.234])
    assert_array_equal(table.numbers("n"), [1234, 12])
    assert_array_equal(table.numbers_or_bounds("c")[1].upper, [0.5, np.nan])
    assert_array_equal(table.numbers("X_2"), added["X"])


def test_formulas_stay_text_and_numbers_stay_numbers(source):
    table, added = read_table(source), {"+s": ["-2+3", "-4"]}
    write_table(table, added, text := source.with_name("out.csv"))
    assert text.read_text().startswith("id,x,n,'=k,c,'+s\n007,-1.5,1234,'=1+1,<0.5,'-2+3\n")
    assert text.read_text().endswith(",NA,-4\n")
    write_table(table, added, typed := source.with_name("out.parquet"))
    assert pd.read_parquet(typed).iloc[0, :4].tolist() == ["007", -1.5, 1234, "=1+1"]


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_the_input_is_never_overwritten(source, link):
    before, destination = source.read_bytes(), source
    if link:
        link(source, destination := source.with_name("link.csv"))
    with pytest.raises(DataError, match="is the input file"):
        write_table(read_table(source), {}, destination)
    assert source.read_bytes() == before


@pytest.mark.parametrize("name", ["out.xlsx", "absent/out.csv"])
def test_unusable_destinations(source, name):
    with pytest.raises(DataError, match="Cannot write"):
        write_table(read_table(source), {}, source.parent / name)


def test_atomic_write_changes_nothing_on_failure(source):
    def interrupted():
        with atomic_write(source) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    before = source.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert source.read_bytes() == before
    assert list(source.parent.iterdir()) == [source]


def test_atomic_write_gives_ordinary_permissions_and_keeps_existing_ones(source):
    with atomic_write(new := source.with_name("new")) as file:
        file.write(b"first")
    assert new.stat().st_mode == source.stat().st_mode
    new.chmod(0o600)
    with atomic_write(new) as file:
        file.write(b"second")
    assert (new.read_bytes(), new.stat().st_mode & 0o777) == (b"second", 0o600)
