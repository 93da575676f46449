"""Small awkward data sets for property tests, and the metrics to try on them."""

import sys
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import pytest
import reference
from hypothesis import strategies as st

NUMBERS = [0, 1, 2, 7, 9, 10, 11, 20, 100]
WIDE = [-(2**63), -20, -3, 0, 5, 50, 2**31, 2**62, 2**63 - 1]
HUGE = [3, 2**63 - 1, 2**63, 2**63 + 1, 10**19 - 1, 10**19, 2**64 - 1, 30, 9]
TEXTS = ["7", "007", "a", "A", "d#2", "é", "NA", "a long id, of more than sixteen bytes", "10"]
USERS = [[3, 1, 2**40, 0, 12], ["u", "007", "7", "U", "ü"]]

# These are tried on their own, in test_trec_metrics.py. All others meet every test.
SPECIAL = [
    *(
        "f_measure",
        "set_map",
        "utility",
        "num_ret",
        "num_rel",
        "num_nonrel_judged_ret",
        "first_hit",
    ),
    *("infap", "rbp_residual", "unjudged", "iprec", "11pt_avg", "rprec_mult", "ndcg_rel", "rndcg"),
    *("normalized_gain", "binary_gain", "gm_map", "gm_bpref"),
]
LIST_METRICS = [name for name in reference.FORMULAS if name not in ("auc", *SPECIAL)]
AVERAGED = [name for name in LIST_METRICS if name not in ("err", "bpref")]
VARIANTS = [
    *((name, {"over": over}) for name in ("precision", "recall", "map")
      for over in ("k", "relevant", "capped", "listed", "listed_capped")),
    *(("ndcg", {"ideal": ideal}) for ideal in ("k", "relevant", "listed", "listed_capped")),
    ("ndcg", {"gain": "exp"}), ("ndcg", {"gain": "binary", "ideal": "k"}),
    ("ndcg", {"discount": "jarvelin"}), ("dcg", {"gain": "exp", "discount": "jarvelin"}),
    ("rbp", {"p": 0.5, "gain": "linear"}), ("err", {"max_grade": 3}),
    ("f_measure", {"weight": 0.25}), ("utility", {"hit": 3, "other": -0.5, "missed": -2}),
    ("rbp_residual", {"p": 0.5, "tail": "with_unjudged"}), ("iprec", {"recall": 0}),
    ("iprec", {"recall": 1}), ("iprec", {"recall": 0.3, "rounding": "up"}),
    ("rprec_mult", {"times": 0.6}), ("normalized_gain", {"gain": "exp"}), ("gm_map", {"log": True}),
    *((name, {"min_grade": 2}) for name in LIST_METRICS + SPECIAL),
    *((name, {"judged_only": True}) for name in LIST_METRICS + SPECIAL),
]  # fmt: skip


def requests(names=LIST_METRICS, cutoffs=(1, 3, None), variants=False):
    """Map metric strings to the reference's arguments."""
    pairs = [(name, {}) for name in names] + [v for v in VARIANTS if variants and v[0] in names]
    wanted = {}
    for name, parameters in pairs:
        for k in cutoffs:
            tail = ",".join(f"{key}={value}" for key, value in parameters.items())
            wanted[name + (f"@{k}" if k else "") + (f":{tail}" if tail else "")] = (
                name,
                k,
                parameters,
            )
    return wanted


def expected(wanted, lists, truth):
    means = {
        key: reference.mean(name, lists, truth, k, **parameters)
        for key, (name, k, parameters) in wanted.items()
    }
    return pytest.approx(means, abs=1e-12, nan_ok=True)


@st.composite
def data_sets(draw, pools=(NUMBERS, WIDE, HUGE, TEXTS), users=USERS, repeats=True, longest=8):
    """Draw {user: [(item, score)]} and {user: {item: grade}}, with a user in common."""
    items, users = draw(st.sampled_from(pools)), draw(st.sampled_from(users))
    item = st.sampled_from(items)
    scores = st.sampled_from([-float("inf"), -1.5, 0.0, 0.25, 0.25, 3.0])
    unique = None if repeats else (lambda pair: pair[0])
    row = st.lists(st.tuples(item, scores), max_size=longest, unique_by=unique)
    grades = st.dictionaries(item, st.sampled_from([-1, 0, 0, 0.5, 1, 1, 2, 3]), max_size=6)
    scored = draw(st.dictionaries(st.sampled_from(users), row))
    truth = draw(st.dictionaries(st.sampled_from(users), grades))
    scored[users[0]] = scored.get(users[0]) or [(items[0], 1.0)]
    truth[users[0]] = truth.get(users[0], {}) | {draw(item): 2}
    return scored, truth


def in_order(scored, ties="id"):
    return {user: reference.ordered(pairs, ties) for user, pairs in scored.items()}


def long_rows(by_user):
    """Flatten {user: pairs, or a dict} into (user, item, value) rows."""
    return [
        (user, item, value)
        for user, row in by_user.items()
        for item, value in (row.items() if isinstance(row, dict) else row)
    ]


@contextmanager
def batches_of(size):
    """Make batches tiny, so that small data crosses their edges."""
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if name.startswith("rankgauge.") and hasattr(module, "BATCH_ITEMS"):
                stack.enter_context(patch.multiple(module, create=True, BATCH_ITEMS=size, WHOLE=1))
        yield
