"""Markdown, LaTeX, charts and the report. Users' text must stay text in each."""

import io
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt
from support import require

import rankgauge as rg

NAMES = ["<script>", "_a|b *c* `d` [e](f) &amp; ~~g~~", r"$\bad{$ 50% #x", "</svg><img src=x> 模型"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.attributes = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture(scope="module")
def awkward(shop):
    """A comparison and its segments, in which every name is trouble for some format."""
    systems = dict(zip(NAMES, [*shop["systems"].values(), shop["systems"]["old"]], strict=True))
    metrics = ["ndcg@10", rg.metric("<b>$^{$")(lambda batch, k: batch.hits.sum()), "gini@10"]
    comparison = rg.compare(systems, truth=shop["truth"], train=shop["train"], metrics=metrics)
    return comparison, {f"u{n}": NAMES[n % 3] for n in range(200)}


@pytest.fixture(scope="module")
def report(awkward):
    return awkward[0].to_html(by=awkward[1])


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
    top = comparison.to_html().partition("<h2>")[0]
    assert re.findall("<strong>(.*?)</strong>", top) == ["3.0000 (+)", "1.0000 (+)"]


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


def test_the_report_is_in_order_and_stands_alone(report):
    page = Page(report)
    titles = [
        "Differences",
        "Metrics over k",
        "Segments",
        "Spread over users",
        "Catalogue exposure",
        "Notes",
        "Definitions",
    ]
    assert [text for text in page.texts if text in titles] == titles
    assert report.index(" is better in ") < report.index("<h2>Differences")
    assert not {"script", "img", "b"} & set(page.tags)
    assert set(NAMES) <= set(page.texts)
    ids = [value for name, value in page.attributes if name == "id"]
    links = {value for name, value in page.attributes if name.endswith(("href", "src"))}
    assert len(ids) == len(set(ids))
    assert links <= {"data:,", *(f"#{one}" for one in ids)}


@pytest.mark.browser
def test_the_report_in_a_browser(report, tmp_path):
    chromium = shutil.which("chromium")
    require(chromium, "needs chromium on PATH")
    (tmp_path / "report.html").write_text(report, "utf-8")
    # The report runs no script, so a page around it does the measuring, at the width of a phone.
    (tmp_path / "phone.html").write_text("""<link rel="icon" href="data:,">
        <iframe src="report.html" width="375" height="700" onload="
        const page = this.contentDocument, root = page.documentElement;
        document.title = [page.scripts.length, root.scrollWidth > root.clientWidth,
            [...page.querySelectorAll('svg')].filter(x => x.getBoundingClientRect().height > 50).length,
            page.querySelector('h1').innerText.endsWith('against <script>')]"></iframe>""")
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
        --disable-component-update --disable-sync --allow-file-access-from-files
        --enable-logging=stderr --dump-dom""".split()  # noqa: SIM905
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += [f"--user-data-dir={tmp_path / 'profile'}", f"--log-net-log={tmp_path / 'net.json'}"]
    address = (tmp_path / "phone.html").as_uri()
    done = subprocess.run([chromium, *flags, address], capture_output=True, text=True, timeout=120)
    assert f"<title>0,false,{report.count('<svg')},true</title>" in done.stdout
    assert report.count("<svg") == 8
    assert ":CONSOLE" not in done.stderr  # where a fetch that the page's policy blocked would show
    events = json.loads((tmp_path / "net.json").read_text())["events"]
    keys = [str(event.get("params", {}).get("network_isolation_key")) for event in events]
    assert not [key for key in keys if "file:" in key]  # Chromium's own requests have other keys


@pytest.mark.filterwarnings("ignore:Glyph")
def test_figures_draw_dollar_signs_as_text(awkward):
    figures = awkward[0].plot(by=awkward[1])
    segments = next(one for one in figures if one.get_label() == "Segments: <b>$^{$")
    assert [text.get_text() for text in segments.legends[0].get_texts()] == NAMES[1:]
    segments.savefig(io.BytesIO(), format="png")


def test_the_spread_names_the_share_on_its_own_axis(by_hits):
    figures = by_hits([0, 0, 0, 2], [1, 1, 2, 2]).plot()
    (axes,) = next(one for one in figures if one.get_label().startswith("Spread")).axes
    assert axes.lines[0].get_ydata()[0] == 1 / 4
    assert "share" in axes.get_ylabel()
    assert "share" not in axes.get_xlabel()


def curves(result):
    prefix = "Metrics over k: "
    return {
        one.get_label().removeprefix(prefix): one.axes[0].lines[0].get_ydata().tolist()
        for one in result.plot()
        if one.get_label().startswith(prefix)
    }


def test_curves_equal_evaluating_at_each_k(scored):
    drawn = curves(scored("cold", train=None))
    assert len(drawn) == 6
    for title, values in drawn.items():
        expected = scored("cold", metrics=[title.replace("@k", f"@{k}") for k in range(1, 11)])
        assert values == pytest.approx(list(expected.values()))


def test_a_curve_says_when_it_is_not_the_metric_asked_for():
    result = rg.evaluate([["a", "b"]], truth=[{"a": 1, "b": 3}], metrics=["ndcg@1", "ndcg@2"])
    assert curves(result) == {
        "ndcg@k (default formula, grades ignored)": [1, 1],
        "ndcg@k, as asked": list(result.values()),
    }


def test_the_verdict_says_whom_the_means_hide(by_hits):
    comparison = by_hits([1] * 40, [0] * 10 + [4, 5] * 15)
    page = comparison.to_html(by=lambda user: "new" if user < 10 else "known")
    assert "new is better in hits." in page
    assert "The means hide a loss in 1 segment: new." in page


def test_reports_of_next_to_nothing(by_hits):
    assert "shows no clear difference" in by_hits([0], [0]).to_html()
    assert "no metric that can be tested" in by_hits([1], [2], "entropy@1").to_html()
    result = rg.evaluate([[2]], truth=[[1]], metrics="mrr@1")
    assert result.to_html(by={0: "all"}) == result.to_html(by={0: "all"})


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
