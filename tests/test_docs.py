"""Every example in the manual runs, and its links and generated parts are current."""

import os
import re
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import ROOT, require

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|bash)\n(.*?)^```\n(?:\n```console\n(.*?)^```\n)?", re.M | re.S)


def name(page):
    return page.relative_to(ROOT).as_posix()


def needs_torch(page):
    return "import torch" in page.read_text()


@pytest.mark.filterwarnings("ignore:.*BLAS:RuntimeWarning")
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.torch] * needs_torch(page))
        for page in PAGES
        if BLOCK.search(page.read_text()) and name(page) != "docs/spark.md"
    ],
    ids=name,
)
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    """A ```console block right after an example is its output. The Spark tests run spark.md."""
    require(not needs_torch(page) or find_spec("lightning"), "needs PyTorch: run `make test-all`")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"__name__": "__main__"}
    for language, code, shown in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, name(page), "exec"), names)
            printed = capsys.readouterr().out
        else:
            printed = subprocess.check_output(["bash", "-ec", code], text=True)
        assert not shown or printed == shown


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings
            ]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in (ROOT / "docs").glob("*.md") if name(page) not in readme] == []


def test_the_metric_reference_is_current():
    writer = runpy.run_path(ROOT / "docs" / "write_metrics.py")
    assert writer["PAGE"].read_text(encoding="utf-8") == writer["page"](), "run `make docs`"


def test_the_implicit_example_learns_something():
    printed = subprocess.check_output(
        [sys.executable, ROOT / "examples" / "implicit_als.py"], text=True
    )
    assert float(re.search(r"ndcg@10 +(\S+)", printed)[1]) > 0.1  # chance is about 0.002
