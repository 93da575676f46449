"""One small problem, and everything that is pinned about it. It uses public names alone.

The pinned files beside this one were written by the release that they are named after, as in

    PYTHONPATH=tests python tests/release/problem.py tests/release/0.1.0

They are never written again. A later release adds a folder of its own.
"""

import json
import math
import pickle
import random
import re
import sys
import warnings
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from command import rankgauge

import rankgauge as rg

_draw = random.Random(12).random  # the one method whose stream Python promises to keep
ITEMS = [f"d{n}" for n in range(30)]
USERS = [f"u{n}" for n in range(60)]


def _some(n):
    return sorted(ITEMS, key=lambda _: _draw())[:n]


TRAIN = {user: _some(1 + at % 12) for at, user in enumerate(USERS)}
TRUTH = {
    user: {item: int(_draw() * 4) for item in _some(7) if item not in TRAIN[user]}
    for user in USERS[:56]
}
# Awkward: ties, short lists, seen items, and users who are missing on either side.
OLD = {
    user: {item: int(_draw() * 8) / 8 for item in _some(4 + at % 9)}
    for at, user in enumerate(USERS[3:])
}
NEW = {
    user: {item: int(_draw() * 8) / 8 + TRUTH.get(user, {}).get(item, 0) / 4 for item in _some(12)}
    for user in USERS[1:]
}
# Small whole numbers, so that no product is rounded on any machine.
FACTORS = [
    np.array([[int(_draw() * 5) - 2.0 for _ in range(4)] for _ in ids]) for ids in (USERS, ITEMS)
]
FACTORS[0][5] = 0
CATALOG = rg.Catalog(ITEMS, categories=[["abc"[n % 3], "xy"[n % 2]] for n in range(30)])
POOLS = {user: _some(15) for user in USERS}

AVERAGED = "precision@5 recall@5 f1@5 hits@5 hit_rate@5 r_precision map map@5 mrr dcg@5 ndcg@5 rbp"
ACCURACY = f"{AVERAGED} judged@5 bpref err@5 ndcg@5:gain=exp precision@5:over=capped,mean=pooled"
BEYOND = (
    "novelty popularity serendipity diversity calibration coverage gini entropy personalization"
)
EVERY = [*ACCURACY.split(), *(f"{name}@5" for name in BEYOND.split())]
PRESETS = (
    "spark trec_eval pytrec_eval ranx implicit sklearn rectools recommenders lenskit replay "
    "recbole recometrics irspack kaggle"
)


def full_result(rankings=OLD):
    return rg.evaluate(rankings, truth=TRUTH, metrics=EVERY, train=TRAIN, catalog=CATALOG)


def _of_result(result):
    tested = [key for key in result.per_user() if key != "user"]
    return {
        "users": len(result.users),
        **result,
        **{
            f"{key} {end}": x for key in tested for end, x in result.interval(key)._asdict().items()
        },
    }


def _of_comparison(comparison):
    return {
        f"{key} {field}": value
        for (_, key), one in comparison.items()
        for field, value in vars(one).items()
        if not isinstance(value, str) or field == "verdict"
    }


def numbers():
    """Yield a name, and the numbers under it."""
    yield "lists", _of_result(full_result())
    for label, part in full_result().by("history").items():
        yield f"history {label}", dict(part)
    for like in PRESETS.split():
        yield f"like {like}", dict(rg.evaluate(OLD, truth=TRUTH, like=like))
    ids = {"user_ids": USERS, "item_ids": ITEMS}
    systems = {
        "lists": OLD,
        "factors": rg.Factors(*FACTORS, **ids),
        "scores": rg.Scores(FACTORS[0] @ FACTORS[1].T, **ids),
    }
    for name, system in systems.items():
        for ties in ("id", "input", "average", "best", "worst"):
            for metrics in ("ndcg@5 map@5 hit_rate@5", "map mrr"):
                options = {"metrics": metrics.split(), "train": TRAIN, "ties": ties}
                yield f"{name} {ties} {metrics}", dict(rg.evaluate(system, truth=TRUTH, **options))
        if name != "lists":
            yield name, dict(full_result(system))
            options = {"metrics": ["ndcg@5", "auc"], "train": TRAIN, "candidates": POOLS}
            yield f"{name} candidates", dict(rg.evaluate(system, truth=TRUTH, **options))
    both = {"old": full_result(), "new": full_result(NEW)}
    yield "t", _of_comparison(rg.compare(both))
    yield "shared", _of_comparison(rg.compare(both, metrics="ndcg@5").on_shared_users())
    yield "permutation", _of_comparison(rg.compare(both, metrics=EVERY[:3], test="permutation"))
    yield "explain", dict(rg.explain(OLD, truth=TRUTH, metric="map@5"))


def _write_clean_files():
    """Inputs that have no note, so that the output is pinned without the notes' wording."""
    truth = [(u, ITEMS[(3 * n + j) % 30]) for n, u in enumerate(USERS) for j in range(1 + n % 3)]
    Path("test.csv").write_text("user,item\n" + "".join(f"{u},{i}\n" for u, i in truth))
    Path("labels.csv").write_text(
        "user,segment\n"
        + "".join(f"{u},{'東京' if n % 2 else 'a|b_'}\n" for n, u in enumerate(USERS)),
        "utf-8",
    )
    for name, step in ("old", 7), ("new", 3), ("odd", 9):
        rows = (
            f"{u},{ITEMS[(step * n + j - n % 4) % 30]},{j + 1}\n"
            for n, u in enumerate(USERS)
            for j in range(5)
        )
        Path(f"{name}.csv").write_text("user,item,rank\n" + "".join(rows))


def outputs():
    """Yield a command, and its exit code and stdout."""
    metrics = "--truth test.csv -m ndcg@5 -m recall@3"
    forms = ["table", "csv", "json", "markdown", "latex", "html"]
    commands = [
        *(f"evaluate old.csv {metrics} --format {x}" for x in [*forms, "trec"]),
        *(f"evaluate old.csv {metrics} --by labels.csv --format {x}" for x in ("table", "markdown")),
        f"evaluate old.csv {metrics} --per-user -",
        *(f"compare old.csv new.csv {metrics} --format {x}" for x in forms),
        f"compare new.csv old.csv odd.csv {metrics} --by labels.csv --gate --tolerance 2%",
        "metrics ndcg",
    ]  # fmt: skip
    with TemporaryDirectory() as folder, chdir(folder):
        _write_clean_files()
        for command in commands:
            code, out, _ = rankgauge(*command.split())
            if command.endswith("html"):  # the charts are Matplotlib's, and differ by its version
                out = "\n".join(re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", out))
            yield command, {"code": code, "out": out}


def main(folder):
    warnings.simplefilter("ignore", rg.DataWarning)
    folder.mkdir()
    pinned = dict(numbers())
    assert all(
        isinstance(x, str) or math.isfinite(x) for one in pinned.values() for x in one.values()
    )
    for name, data in ("numbers", pinned), ("outputs", dict(outputs())):
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in data.items())
        (folder / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    result = full_result()
    (folder / "unread.pickle").write_bytes(pickle.dumps(result))  # before its notes are worded
    result.save(folder / "saved.result")
    (folder / "saved.txt").write_text(f"{result!r}\n{result.to_markdown()}", "utf-8")
    kept = [result, result.per_user(), result.interval("mrr"), result.notes["ties"]]
    kept.append(rg.compare({"old": result, "new": full_result(NEW)})["new", "mrr"])
    (folder / "kept.pickle").write_bytes(pickle.dumps(kept))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
