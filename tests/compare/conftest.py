import numpy as np
import pytest

import rankgauge as rg


@pytest.fixture(scope="session")
def shop():
    """300 users' truth and train, and three systems, of which "cold" serves no new user."""
    rng = np.random.default_rng(7)
    truth, train, systems = {}, {}, {"old": {}, "new": {}, "cold": {}}
    for user in (f"u{n}" for n in range(300)):
        items = rng.permutation(80).tolist()
        truth[user] = items[: rng.integers(1, 6)]
        if n_seen := rng.choice([0, 1, 2, 3, 9, 10, 29, 30]):
            train[user] = items[-n_seen:]
        for name, skill in ("old", 0.1), ("new", 0.35), ("cold", 0.1):
            scores = rng.random(50) + skill * (np.arange(50) < len(truth[user]))
            if name != "cold" or n_seen:
                systems[name][user] = [items[at] for at in np.argsort(-scores)[:10]]
    return {"systems": systems, "truth": truth, "train": train}


@pytest.fixture(scope="session")
def compared(shop):
    def compared(*names, **options):
        systems = {name: shop["systems"][name] for name in names}
        return rg.compare(systems, truth=shop["truth"], train=shop["train"], **options)

    return compared


@pytest.fixture(scope="session")
def scored(shop):
    def scored(name, **options):
        given = {"truth": shop["truth"], "train": shop["train"]} | options
        return rg.evaluate(shop["systems"][name], **given)

    return scored


@pytest.fixture(scope="session")
def by_hits():
    """Compare systems that are given as each user's number of hits, of at most 10."""

    def by_hits(old, new, metrics="hits", **options):
        systems = {
            name: [[*range(n), 99] for n in counts] for name, counts in (("old", old), ("new", new))
        }
        return rg.compare(systems, truth=[range(10)] * len(old), metrics=metrics, **options)

    return by_hits


@pytest.fixture
def files(shop, tmp_path, monkeypatch):
    """The shop as CSV files in the current folder."""
    monkeypatch.chdir(tmp_path)
    for name, lists in {**shop["systems"], "truth": shop["truth"], "train": shop["train"]}.items():
        rows = (f"{user},{item}\n" for user, items in lists.items() for item in items)
        (tmp_path / f"{name}.csv").write_text("user,item\n" + "".join(rows))
    return tmp_path
