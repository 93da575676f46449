"""The terminal, Markdown and LaTeX. Users' text must stay text in each."""

import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt
from report.pages import NAMES, Page
from support import require

import rankgauge as rg


@pytest.fixture(scope="module")
def awkward(shop):
    """A comparison and its segments, in which every name is trouble for some format."""
    systems = dict(zip(NAMES, [*shop["systems"].values(), shop["systems"]["old"]], strict=True))
    metrics = ["ndcg@10", rg.metric("<b>$^{$")(lambda batch, k: batch.hits.sum()), "gini@10"]
    comparison = rg.compare(systems, truth=shop["truth"], train=shop["train"], metrics=metrics)
    return comparison, {f"u{n}": NAMES[n % 3] for n in range(200)}


def test_a_terminal_obeys_nothing(shop):
    systems = dict(zip(["\x1b[2Jold\n", "模型"], shop["systems"].values(), strict=False))
    comparison = rg.compare(systems, truth=shop["truth"], metrics="mrr")
    for text in repr(comparison), comparison.to_markdown(), repr(comparison.table()):
        assert "\x1b" not in text
    head, row = repr(comparison).splitlines()[:2]
    assert head.index("]") + 2 == row.index("]")  # each of the two characters fills two cells


def test_markdown_and_notebooks_show_names_as_they_are(awkward):
    comparison, labels = awkward
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    for html in markdown.render(comparison.to_markdown(by=labels)), comparison._repr_html_():
        page = Page(html)
        assert set(page.tags) <= set("div p strong ul li table thead tbody tr th td".split())  # noqa: SIM905
        assert {*NAMES, "<b>$^{$"} <= set(page.texts)


def test_latex_escapes_and_keeps_its_columns(awkward):
    latex = awkward[0].to_latex(by=awkward[1])
    assert r"\$\textbackslash{}bad\{\$ 50\% \#x" in latex
    assert r"\textless{}script\textgreater{}" in latex
    for columns, body in re.findall(r"\\begin\{tabular\}\{(\w+)\}\n(.*?)\\end", latex, re.DOTALL):
        for row in filter(lambda line: line.endswith(r"\\"), body.splitlines()):
            bare = re.sub(r"\\[&%$#_{}]|\$-\$|\$\^\{[-+]\}\$", "", row)
            spans = row.startswith(rf"\multicolumn{{{len(columns)}}}")
            assert bare.count("&") == (0 if spans else len(columns) - 1)
            assert not set(bare) & set("%$#_^~<>|")


def test_the_overview_leads_and_follows_each_metrics_direction():
    cost = rg.metric("cost", higher_is_better=False)(lambda batch, k: batch.hits.sum())
    lists = {"old": [0, 1], "more": [0, 1, 2], "less": [0], "same": [1, 0]}
    systems = {name: [items] * 9 for name, items in lists.items()}
    comparison = rg.compare(systems, truth=[range(5)] * 9, metrics=["hits", cost])
    assert comparison.to_markdown().splitlines()[2:6] == [
        "| old | 2.0000 | 2.0000 |",
        "| more | **3.0000 (+)** | 3.0000 (-) |",
        "| less | 1.0000 (-) | **1.0000 (+)** |",
        "| same | 2.0000 | 2.0000 |",
    ]
    first = comparison.to_latex().partition(r"\end{tabular}")[0]
    assert r"less & 1.0000\rlap{$^{-}$} & \textbf{1.0000\rlap{$^{+}$}} \\" in first


def test_two_systems_have_an_overview_on_paper_only(by_hits):
    comparison = by_hits([1, 2], [2, 1])
    assert comparison.to_latex().count(r"\textbf{1.5000}") == 2
    assert "Bold" not in comparison.to_markdown() + comparison.to_html() + repr(comparison)


def test_comments_for_a_caption_quote_as_tex_does():
    with pytest.warns(rg.DataWarning):
        tied = rg.evaluate({"u": {1: 0.5, 2: 0.5}}, truth={"u": [1]}, metrics="mrr")
    assert "ties=``average''" in tied.to_latex()


@pytest.mark.slow
@pytest.mark.parametrize("n_systems", [2, 8, 50])
def test_latex_fits_the_pages_of_an_article(scored, tmp_path, n_systems):
    require(shutil.which("pdflatex"), "needs pdflatex on PATH")
    results = [scored("old"), scored("new")]
    systems = {f"dl19.splade_reranked_{n}": results[n % 2] for n in range(n_systems)}
    tables = rg.compare(systems).to_latex(by="history") + results[0].to_latex(by="history")
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{tables}\n\\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0
    assert "Overfull" not in done.stdout


def test_tables_compare_by_their_values():
    def table(ranked):
        options = {"metrics": ["mrr", "novelty"], "train": {"u": [3]}}  # v has no novelty
        return rg.evaluate({"u": ranked}, truth={"u": [1], "v": [1]}, **options).per_user()

    assert table([1, 2]) == table([1, 2])
    assert table([1, 2]) != table([2, 1])


def test_the_segments_of_an_empty_shard_print():
    truth = {"u": {1: 1}, "v": {1: 0}}
    empty = rg.evaluate({"u": [1]}, truth=truth, train={"u": [2]}, only=["v"])
    assert repr(empty.by("history")).split() == ["segment", "users"]
