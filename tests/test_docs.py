"""The examples in the README and the manual run, and print what they show."""

import doctest
import os
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(pycon|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples(page, run):
    shutil.copytree(ROOT / "examples", "examples")
    names = {}
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if language == "pycon":
            test = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
            report = []
            doctest.DocTestRunner(optionflags=FLAGS).run(test, out=report.append, clear_globs=False)
            assert not report, "".join(report)
            names = test.globs
            continue
        for example in re.split(r"^\$ suffice ", text, flags=re.MULTILINE)[1:]:
            command, _, expected = example.partition("\n")
            printed = run(*shlex.split(command))
            assert not expected or doctest.OutputChecker().check_output(expected, printed, FLAGS), (
                printed
            )
    for picture in Path().glob("*.png"):
        if os.environ.get("REDRAW") and f"pictures/{picture}" in page.read_text("utf-8"):
            shutil.copy(picture, ROOT / "docs" / "pictures")


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_reference_is_that_of_the_docstrings():
    script = runpy.run_path(str(ROOT / "docs" / "reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run python docs/reference.py"


def test_ci_runs_the_readmes_test_command():
    readme = (ROOT / "README.md").read_text("utf-8").splitlines()
    assert (
        next(line for line in readme if line.endswith("pytest")) in (ROOT / ".ci/run").read_text()
    )
