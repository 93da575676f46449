"""Other tools' definitions, as data. A released preset never changes its numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rankgauge._core.rules import ANY, POSITIVE, Reading, Rules

Overrides = Mapping[str, Any]


@dataclass(frozen=True)
class Preset:
    """A tool's rules, and the metrics that it has.

    Each metric maps to what differs from ours: its parameters, or fields of `Rules`. A `min_grade`
    there is the metric's own, so the option of that name leaves it alone. `relevant_from` is the
    rules' `min_grade` instead, and so also decides who has nothing relevant.
    """

    version: str
    rules: Rules
    metrics: Mapping[str, Overrides]
    reading: Reading = Reading()  # noqa: RUF009 (it is frozen)
    series: tuple[str, ...] = ()  # spellings that, without a cutoff, stand there for many cutoffs


def _has(names: str, **overridden: Overrides) -> dict[str, Overrides]:
    return {name: {} for name in names.split()} | overridden


_ANY_ROW: Overrides = {"min_grade": ANY, "binary": True}
_CAPPED = {"over": "capped"}
_JARVELIN = {"discount": "jarvelin"}
_EVERY_LIST = {"no_ranking": "skip", "no_truth": "zero"}
_EVERY_GRADE = {"min_grade": POSITIVE}
_TREC = _has("precision recall f1 hits hit_rate map mrr r_precision bpref", ndcg=_EVERY_GRADE)

PRESETS = {
    "spark": Preset(
        "4.3", Rules(**_ANY_ROW, no_truth="zero"), _has("precision recall ndcg", map=_CAPPED)
    ),
    "trec_eval": Preset(
        "10.0, with -c",
        Rules(min_grade=1, no_relevant="zero", by_score=True, whole_grades=True),
        _TREC | {"rbp": {"p": 0.9, "gain": "linear", **_EVERY_GRADE}},
        Reading(plain_quotes=True),
        ("recall", "success", "relative_p"),
    ),
    "pytrec_eval": Preset(
        "terrier 0.5.11",
        Rules(min_grade=1, no_ranking="skip", no_relevant="zero", float32=True, by_score=True),
        _TREC,
    ),
    "ranx": Preset(
        "0.3.21, with make_comparable",
        Rules(min_grade=1, no_relevant="zero", ties="input", by_score=True),
        _has(
            "precision recall f1 hits hit_rate map mrr r_precision dcg ndcg bpref",
            rbp={"gain": "linear", "scaled": False},
        ),
    ),
    "implicit": Preset(
        "0.7.3",
        Rules(**_ANY_ROW),
        _has("ndcg", precision={"over": "capped", "mean": "pooled"}, map=_CAPPED),
        Reading(seen_zeros=True),
    ),
    "sklearn": Preset(
        "1.9",
        Rules(
            matrix_grades=True, no_relevant="zero", no_truth="zero", ties="average", by_score=True
        ),
        _has("dcg ndcg", auc={"no_relevant": "skip", "no_truth": "skip"}),
    ),
    "rectools": Preset(
        "0.19",
        Rules(**_ANY_ROW),
        _has("precision recall f1 hit_rate map mrr", ndcg={"ideal": "k"})
        | dict.fromkeys(("novelty", "popularity", "serendipity", "coverage"), _EVERY_LIST),
    ),
    "recommenders": Preset(
        "1.2.1",
        Rules(**_ANY_ROW, no_ranking="skip", ties="input", by_score=True),
        _has("precision recall", map=_CAPPED, ndcg={"no_ranking": "zero"}),
    ),
    "lenskit": Preset(
        "2025.8",
        Rules(**_ANY_ROW, no_ranking="skip", no_truth="zero"),
        _has(
            "hit_rate mrr",
            precision={"over": "listed"},
            recall=_CAPPED,
            map={"over": "listed_capped"},
            dcg=_JARVELIN,
            ndcg=_JARVELIN,
            rbp={"p": 0.85},
        ),
    ),
    "replay": Preset(
        "0.22",
        Rules(**_ANY_ROW, ties="descending", by_score=True),
        _has("precision recall hit_rate mrr ndcg", map=_CAPPED),
    ),
    "recbole": Preset(
        "1.2.1", Rules(**_ANY_ROW), _has("precision recall hit_rate mrr ndcg", map=_CAPPED)
    ),
    "recometrics": Preset(
        "0.1.6",
        Rules(min_grade=ANY, matrix_grades=True),
        _has("precision recall hit_rate map mrr auc", ndcg={"relevant_from": POSITIVE}),
    ),
    "irspack": Preset(
        "0.5.2",
        Rules(**_ANY_ROW, ties="ascending"),
        _has(
            "recall hit_rate map coverage gini",
            precision={"over": "listed"},
            ndcg={"ideal": "listed_capped"},
        ),
    ),
    "kaggle": Preset("ml_metrics 0.1.4", Rules(**_ANY_ROW, no_truth="zero"), _has("", map=_CAPPED)),
}
