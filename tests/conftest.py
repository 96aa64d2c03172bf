import csv
import json
from pathlib import Path

import numpy as np
import pytest

from suffice.cli.main import main

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"


def shared_path(name):
    if not (SHARED / name).exists():
        pytest.skip(f"the reference data are absent: ../shared/data/{name}")
    return SHARED / name


def shared_columns(name, columns):
    with shared_path(name).open() as file:
        rows = list(csv.DictReader(file))
    return np.array([[float(row[column] or "nan") for column in columns] for row in rows])


def reference_cases(*tasks):
    """Parameters for a test: the reference cases of these tasks, or one skip if they are absent."""
    if not (SHARED / "reference.json").exists():
        reason = "the reference data are absent: ../shared/data/reference.json"
        return [pytest.param(None, marks=pytest.mark.skip(reason=reason))]
    cases = json.loads((SHARED / "reference.json").read_text())["cases"]
    return [pytest.param(c, id=c["id"]) for c in cases if c["task"] in tasks or c["id"] in tasks]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Run the command in an empty folder; return what it prints, parsed if that is JSON."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["suffice", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        if stop.value.code:
            raise CommandFailed(stop.value.code)
        out = capsys.readouterr().out
        return json.loads(out, parse_constant=pytest.fail) if "--json" in arguments else out

    return run


class CommandFailed(Exception):
    pass
