"""The report in Chromium: wide and narrow, light and dark, on paper, and without its script."""

import re

import numpy as np
import pytest
from report.pages import by_hits

import rankgauge as rg

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("browser")]

OPEN_ALL = """() => {
    document.querySelector(".more")?.click();
    document.querySelectorAll(".fold, .person:first-child").forEach((one) => (one.open = true));
}"""
# Text that leaves the window or the cell that it belongs to.
CUT = """() => {
    const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
    const cut = [], range = document.createRange(), width = document.documentElement.clientWidth;
    while (walker.nextNode()) {
        const node = walker.currentNode, parent = node.parentElement;
        if (!node.data.trim() || !parent.checkVisibility() || parent.closest("select")) continue;
        range.selectNode(node);
        const text = range.getBoundingClientRect();
        for (const around of ["td, th, svg, li, .line > *", ".card", "main"]) {
            const box = parent.closest(around)?.getBoundingClientRect();
            if (box && (text.right > Math.min(box.right, width) + 1 || text.left < box.left - 1))
                cut.push(node.data);
        }
    }
    return document.documentElement.scrollWidth > width ? [...cut, "the page scrolls"] : cut;
}"""
# The colour of each piece of text, and of what is behind it.
COLOURS = """() => [...new Set([...document.querySelectorAll("main *")]
    .filter((one) => one.checkVisibility() && [...one.childNodes].some((x) => x.data?.trim()))
    .map((one) => {
        let behind = one;
        while (getComputedStyle(behind).backgroundColor == "rgba(0, 0, 0, 0)")
            behind = behind.parentElement;
        const style = getComputedStyle(one);
        const ink = one.closest("svg") ? style.fill : style.color;
        return ink + getComputedStyle(behind).backgroundColor;
    }))]"""
# Whether each row's widest line misses the line at 0, and its verdict.
PICTURES = """() => [...document.querySelectorAll("tr:has(.thin):has(td.v)")].map((row) => {
    const [line, zero] = [".thin", ".zero"].map((x) => row.querySelector(x).getBoundingClientRect());
    const bar = row.querySelector(".thick").getBoundingClientRect();
    const misses = (one) => one.left > zero.left || one.right < zero.left;
    return [misses(line), misses(bar), row.querySelector("td.v").textContent];
})"""


@pytest.fixture(scope="module")
def pages(shop, awkward):
    systems, given = shop
    long = [f"two_tower_with_hard_negatives_lr{n}e-4_batch_4096_final" for n in range(12)]
    many = {name: [n % (2 + at) for n in range(12)] for at, name in enumerate(long[:9])}
    many |= {name: [at] * 12 for at, name in enumerate(long[9:])}
    large = rg.metric("revenue")(lambda batch, k: batch.hits.sum() * 99)
    return {
        "awkward": awkward[0].to_html(by=awkward[1]),
        "many": by_hits([*(f"recall@{k}" for k in range(100, 106)), large], **many).to_html(),
        "shop": rg.compare(systems, metrics=["ndcg@10", "recall@100"], **given).to_html(),
        "result": rg.evaluate(systems["cold"], metrics=["ndcg@10", "gini@5"], **given).to_html(),
    }


@pytest.fixture(scope="module")
def real_pages(films, passages):
    return films.to_html(), passages("ndcg@10", "map", "recall@100").to_html()


def assert_nothing_is_cut(tab):
    tab.evaluate(OPEN_ALL)
    for width in 1280, 1000, 390:
        tab.set_viewport_size({"width": width, "height": 844})
        assert tab.evaluate(CUT) == [], width
    tab.set_viewport_size({"width": 703, "height": 844})  # A4, less its margins
    tab.emulate_media(media="print")
    assert tab.evaluate(CUT) == []


@pytest.mark.parametrize("name", ["awkward", "many", "shop", "result"])
def test_nothing_is_cut_at_any_width_or_on_paper(visit, pages, name):
    assert_nothing_is_cut(visit(pages[name]))


def test_real_reports_answer_on_the_first_screen_and_print_short(visit, real_pages):
    for html in real_pages:
        tab = visit(html)
        assert tab.locator("#answer").evaluate("x => x.getBoundingClientRect().bottom") < 800
        assert len(re.findall(rb"/Type\s*/Page\b", tab.pdf(format="A4"))) <= 10
        assert_nothing_is_cut(tab)


def test_the_measure_of_cut_text_sees_a_cut(visit, pages):
    tab = visit(pages["shop"], 390)
    tab.add_style_tag(content="td.w { max-width: 3em; overflow: hidden }")
    assert tab.evaluate(CUT)


def test_paper_has_the_folded_tables_and_every_user(visit, pages):
    tab = visit(pages["shop"])
    parts = tab.locator(".fold td.v, .person > summary")
    hidden = "all => all.filter((one) => !one.checkVisibility()).length"
    assert parts.evaluate_all(hidden) > 50
    tab.emulate_media(media="print", color_scheme="dark")
    assert parts.evaluate_all(hidden) == 0
    assert tab.evaluate("getComputedStyle(document.body).color") == "rgb(27, 34, 48)"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_the_contrast_that_wcag_asks(visit, pages, scheme):
    tab = visit(pages["shop"], color_scheme=scheme)
    tab.evaluate(OPEN_ALL)
    colours = [re.findall(r"\d+", pair) for pair in tab.evaluate(COLOURS)]
    levels = np.array(colours, float).reshape(-1, 2, 3) / 255
    linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    light = linear @ [0.2126, 0.7152, 0.0722] + 0.05
    assert (light.max(axis=1) / light.min(axis=1)).min() >= 4.5
    assert ((light[:, 0] > light[:, 1]) == (scheme == "dark")).all()


def test_pictures_and_verdicts_agree(visit):
    rng = np.random.default_rng(3)
    systems = {f"s{n}": rng.binomial(10, 0.4 + n / 70, 60).tolist() for n in range(9)}
    tab = visit(by_hits(**systems).to_html(by=lambda user: user % 2))
    drawn = tab.evaluate(PICTURES)
    assert [misses for misses, _, _ in drawn] == [x != "no clear difference" for _, _, x in drawn]
    assert {(True, True, "better"), (False, True, "no clear difference")} <= {*map(tuple, drawn)}
    assert "widens the bar for the number of tests" in tab.inner_text("#segments")


def test_the_conclusions_and_the_lists_read_without_the_script(visit, pages):
    tab = visit(pages["shop"], 390, java_script_enabled=False)
    assert tab.inner_text("h1") == "Take new"
    assert not tab.locator("input").is_visible()
    tab.click("nav a[href='#users']")
    tab.locator(".person > summary").nth(20).click()
    assert "Film number" in tab.inner_text(".person[open]")


def test_users_can_be_sorted_searched_and_opened(visit, pages, shop):
    systems, given = shop
    tab = visit(pages["shop"])

    def column(at):
        return tab.locator(f".person:visible > summary > :nth-child({at})").all_inner_texts()

    assert len(column(1)) == 12
    tab.click(".more")
    for at in 4, 2, 2:
        tab.click(f".head > :nth-child({at})")
        falling = tab.get_attribute(f".head > :nth-child({at})", "data-order") == "falling"
        assert len(column(at)) > 50
        assert column(at) == sorted(column(at), key=float, reverse=falling)
    assert falling

    user = max(column(1), key=len)
    tab.fill("input", user.upper())
    assert column(1) == [user]
    tab.select_option("select", label="cold")
    values = rg.evaluate(systems["cold"], metrics="ndcg@10", **given).per_user()
    assert column(3) == [f"{values['ndcg@10'][values['user'] == user][0]:.4f}"]

    tab.click(".person:visible > summary")
    old, new, _, truth, *_ = tab.locator(".person[open] .lists > div").all()
    for shown, items in (old, systems["old"][user]), (new, systems["new"][user]):
        titles = [item.replace("item-", "Film number ") for item in items]
        assert shown.locator("bdi").all_inner_texts() == titles
        grades = [str(given["truth"][user][x]) for x in items if x in given["truth"][user]]
        assert shown.locator(".hit b").all_inner_texts() == grades
    assert old.bounding_box()["y"] == new.bounding_box()["y"]
    assert truth.locator("li").count() == len(given["truth"][user])


def test_a_closing_script_tag_is_text_as_an_id_and_as_a_title(visit, pages):
    tab = visit(pages["awkward"])
    assert tab.title().endswith("against <script>")
    assert tab.evaluate("[document.scripts.length, document.images.length]") == [1, 0]
    tab.fill("input", "</style>")
    tab.click(".person:visible > summary")
    assert tab.inner_text(".person[open] > summary").startswith(
        "</style></details>{{ 7 * 7 }} </script>"
    )
    assert "</script>" in tab.locator(".person[open] li bdi").all_inner_texts()


def test_long_names_leave_the_whole_answer_on_the_first_screen(visit, pages):
    tab = visit(pages["many"])
    assert tab.locator("#answer").evaluate("x => x.getBoundingClientRect().bottom") < 844
    for labels in ".ranked .named", ".matrix:visible th.r":
        texts = tab.locator(labels).all_inner_texts()
        assert len(set(texts)) == len(texts) >= 10
