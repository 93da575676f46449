"""Every example in the manual runs, and its links and generated parts are current."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from command import rankgauge
from support import ROOT, real, require

import rankgauge as rg
from rankgauge._api.options import Options

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
LARGE = {"faiss", "lightgbm", "lightning", "sentence_transformers", "sklearn", "torch"}
BLOCK = re.compile(r"^```(python|bash)\n(.*?)^```\n(?:\n```console\n(.*?)^```\n)?", re.M | re.S)


def name(page):
    return page.relative_to(ROOT).as_posix()


def large_imports(page):
    """The packages that a page needs and that only `make test-all` installs."""
    return set(re.findall(r"^(?:import|from) (\w+)", page.read_text(), re.M)) & LARGE


def marks(page):
    large = large_imports(page)
    is_slow = large or page.parent.name == "tutorials"
    return [pytest.mark.torch] if "torch" in large else [pytest.mark.slow] * bool(is_slow)


@pytest.mark.filterwarnings("ignore:.*BLAS:RuntimeWarning")
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=marks(page))
        for page in PAGES
        if BLOCK.search(page.read_text()) and name(page) != "docs/spark.md"
    ],
    ids=name,
)
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    """A ```console block right after an example is its output. The Spark tests run spark.md."""
    require(all(map(find_spec, large_imports(page))), "needs large packages: run `make test-all`")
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


@pytest.mark.parametrize("script", ["write_metrics.py", "write_api.py"])
def test_the_references_are_current(script):
    writer = runpy.run_path(ROOT / "docs" / script)
    assert writer["PAGE"].read_text(encoding="utf-8") == writer["page"](), "run `make docs`"


def test_the_api_reference_has_every_public_name_member_and_option():
    text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    entries = dict(
        re.findall(r"^### (?:class )?`(\S+)`\n\n(.*?)(?=^#{2,3} |\Z)", text, re.M | re.S)
    )
    extras = ["spark.evaluate", "spark.compare", "spark.SparkResult", "torch.RankingMetrics"]
    assert sorted(entries) == sorted([*rg.__all__, "Meter", "View", *extras])
    assert [name for name, entry in entries.items() if not re.search(r"\w\.\s", entry)] == []

    surface = (ROOT / "tests" / "release" / "surface.txt").read_text()
    for kind, member in re.findall(r"^(\w+)\.(\w+)", surface, re.M):
        assert re.search(rf"[`.]{member}[`(]", entries["metric" if kind == "Metric" else kind])
    options = re.findall(r"^\| `(\w+)` \|", entries["evaluate"], re.M)
    assert sorted(options) == sorted(Options.__annotations__)


@pytest.mark.slow
def test_the_site_builds_with_a_search_index_and_loads_nothing_from_elsewhere(tmp_path):
    build = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    assert "api.html#evaluate" in (tmp_path / "search" / "search_index.json").read_text()
    assert "mkdocs-search-results" in (tmp_path / "search.html").read_text(encoding="utf-8")
    remote = re.compile(r"""(<(script|link|img)\b[^>]*(src|href)=|url\()["']?(https?:)?//""")
    files = [*tmp_path.rglob("*.html"), *tmp_path.rglob("*.css")]
    assert [one.name for one in files if remote.search(one.read_text(encoding="utf-8"))] == []


def test_the_implicit_example_learns_something():
    printed = subprocess.check_output(
        [sys.executable, ROOT / "examples" / "implicit_als.py"], text=True
    )
    assert float(re.search(r"ndcg@10 +(\S+)", printed)[1]) > 0.1  # chance is about 0.002


def test_the_readme_shows_real_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in "ratings.dat", "recs_als.csv":
        shutil.copy(real("movietweetings", file), file)
    steps = re.findall(r"^\$ rankgauge (.*)\n((?:[^$`\n].*\n)+)", PAGES[0].read_text(), re.M)
    assert len(steps) == 3
    for command, shown in steps:
        assert set(shown.splitlines()) <= set(rankgauge(*command.split()).out.splitlines())
