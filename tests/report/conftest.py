import shutil
from itertools import count

import numpy as np
import pytest
from report.pages import NAMES
from support import real, require

import rankgauge as rg


@pytest.fixture(scope="session")
def shop():
    """300 users' truth and train, and three systems, of which "cold" serves no new user."""
    rng = np.random.default_rng(19)
    truth, train, systems = {}, {}, {"old": {}, "new": {}, "cold": {}}
    for n in range(300):
        user, items = f"user-{n}", [f"item-{x}" for x in rng.permutation(60)]
        truth[user] = {item: 1 + at % 3 for at, item in enumerate(items[: 1 + n % 4])}
        if n % 3:
            train[user] = items[-(n % 12) :]
        for name, skill in ("old", 0.25), ("new", 0.6):
            scores = rng.random(40) + skill * (np.arange(40) < len(truth[user]))
            systems[name][user] = [items[at] for at in np.argsort(-scores)[:10]]
        if n % 3:
            systems["cold"][user] = systems["old"][user]
    titles = [f"Film number {x}" for x in range(60)]
    catalog = rg.Catalog([f"item-{x}" for x in range(60)], titles=titles)
    return systems, {"truth": truth, "train": train, "catalog": catalog}


@pytest.fixture(scope="session")
def awkward(shop):
    """A comparison and its segments, in which every name, id and title is trouble for a page."""
    systems, given = shop
    renamed = {"user-0": "</script>", "user-1": "<!--", "item-0": '"><img src=x onerror=alert(1)>'}

    def spelled(lists):
        return {
            renamed.get(user, user): [renamed.get(item, item) for item in lists[user]]
            for user in list(given["truth"])[:40]
            if user in lists
        }

    items = [renamed.get(f"item-{x}", f"item-{x}") for x in range(60)]
    titles = ["</script>", "</script><script>document.title='run'</script>", "W" * 500] * 20
    lists = [*systems.values(), systems["old"]]
    comparison = rg.compare(
        {name: spelled(own) for name, own in zip(NAMES, lists, strict=True)},
        truth=spelled(given["truth"]),
        train=spelled(given["train"]),
        catalog=rg.Catalog(items, titles=titles),
        user_names={"</script>": "</style></details>{{ 7 * 7 }}"},
        metrics=["ndcg@10", rg.metric("<b>$^{$")(lambda batch, k: batch.hits.sum()), "gini@10"],
    )
    return comparison, {f"user-{n}": NAMES[n % 3] for n in range(30)}


@pytest.fixture(scope="session")
def films():
    folder = real("movietweetings")
    names = "popular", "als", "itemknn"
    return rg.compare(
        {name: folder / f"recs_{name}.csv" for name in names},
        truth=folder / "test.csv",
        train=folder / "train.csv",
        catalog=folder / "movies.dat",
    )


@pytest.fixture(scope="session")
def passages():
    """Compare the eight runs of TREC DL 2019."""
    folder = real("trec-dl-2019")

    def passages(*metrics):
        return rg.compare(
            {path.stem.removeprefix("dl19."): path for path in sorted(folder.glob("*.run"))},
            truth=folder / "qrels.dl19-passage.txt",
            user_names=folder / "topics.dl19-passage.txt",
            baseline="bm25",
            metrics=metrics,
        )

    return passages


@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        sync_playwright = None
    require(sync_playwright and shutil.which("chromium"), "needs playwright, and chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page from a file. The test fails if it fetches anything, or if its console speaks."""
    trouble, tabs, numbers = [], [], count()

    def visit(html, width=1280, **options):
        path = tmp_path / f"{next(numbers)}.html"
        path.write_text(html, "utf-8")
        tab = browser.new_page(viewport={"width": width, "height": 844}, offline=True, **options)
        tabs.append(tab)
        tab.on("request", lambda one: one.url == path.as_uri() or trouble.append(one.url))
        for event in "console", "pageerror", "dialog":
            tab.on(event, lambda one: trouble.append(one))
        tab.goto(path.as_uri())
        return tab

    yield visit
    for tab in tabs:
        tab.close()
    assert not trouble
