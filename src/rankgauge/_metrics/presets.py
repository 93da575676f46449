"""Other tools' definitions, as data. A released preset never changes its numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from rankgauge._core.rules import ANY, POSITIVE, Reading, Rules

Overrides = Mapping[str, Any]


@dataclass(frozen=True)
class Preset:
    """A tool's rules, and the metrics that it has.

    Each metric maps to what differs from ours: its parameters, or fields of `Rules`. A `min_grade`
    there is the metric's own, so the option of that name leaves it alone. `relevant_from` is the
    rules' `min_grade` instead, and so also decides who has nothing relevant. `k` is the cutoff of a
    metric that was given none.
    """

    version: str
    rules: Rules
    metrics: Mapping[str, Overrides]
    reading: Reading = Reading()  # noqa: RUF009 (it is frozen)


def _has(names: str, **overridden: Overrides) -> dict[str, Overrides]:
    return {name: {} for name in names.split()} | overridden


_ANY_ROW: Overrides = {"min_grade": ANY, "binary": True}
_CAPPED = {"over": "capped"}
_JARVELIN = {"discount": "jarvelin"}
_EVERY_LIST = {"no_ranking": "skip", "no_truth": "zero"}
_EVERY_GRADE = {"min_grade": POSITIVE}
_EXPONENTIAL = {"gain": "exp"}
_ROUNDED_UP = {"rounding": "up"}
_SORTED_IN_PYTHON = {"ties": "input", "float32": False, "no_ranking": "zero"}
_ABOVE_ZERO = {"positive_scores": True}
_TREC = _has(
    "precision recall f1 hits hit_rate map mrr r_precision bpref infap iprec 11pt_avg rprec_mult "
    "f_measure set_map utility num_ret num_rel num_nonrel_judged_ret gm_map gm_bpref "
    "binary_gain",
    **dict.fromkeys(("ndcg", "ndcg_rel", "rndcg", "normalized_gain"), _EVERY_GRADE),
)
_PYTREC = Rules(min_grade=1, no_ranking="skip", no_relevant="zero", float32=True, by_score=True)
_BOOSTER = Rules(matrix_grades=True, no_relevant="one", no_truth="one", ties="input", by_score=True)

PRESETS = {
    "spark": Preset(
        "4.3", Rules(**_ANY_ROW, no_truth="zero"), _has("precision recall ndcg", map=_CAPPED)
    ),
    "trec_eval": Preset(
        "10.0, with -c",
        Rules(min_grade=1, no_relevant="zero", by_score=True, whole_grades=True),
        _TREC
        | _has(
            "unjudged",
            rbp={"p": 0.9, "gain": "linear", **_EVERY_GRADE},
            rbp_residual={"p": 0.9, "tail": "with_unjudged"},
        ),
        Reading(plain_quotes=True),
    ),
    "pytrec_eval": Preset(
        "terrier 0.5.11",
        _PYTREC,
        _TREC | {"iprec": _ROUNDED_UP, "11pt_avg": _ROUNDED_UP},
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
    "lightgbm": Preset("4.7", _BOOSTER, _has("", map=_CAPPED, ndcg=_EXPONENTIAL)),
    "xgboost": Preset(
        "3.2",
        replace(_BOOSTER, float32=True),
        _has(
            "",
            precision={"over": "listed", "no_relevant": "zero", "no_truth": "zero", "k": 32},
            map={**_CAPPED, "k": 32},
            ndcg={**_EXPONENTIAL, "k": 32},
        ),
    ),
    "beir": Preset(
        "2.2",
        replace(_PYTREC, drops_own_id=True),
        _has(
            "precision recall map",
            ndcg=_EVERY_GRADE,
            mrr=_SORTED_IN_PYTHON,
            hit_rate=_SORTED_IN_PYTHON,
        ),
    ),
    "sentence_transformers": Preset(
        "6.3",
        Rules(**_ANY_ROW, no_ranking="skip", ties="id_reversed", by_score=True),
        _has("precision recall hit_rate mrr ndcg", map=_CAPPED),
    ),
    "torchmetrics": Preset(
        "1.9",
        Rules(
            matrix_grades=True,
            no_relevant="zero",
            no_truth="zero",
            ties="input",
            float32=True,
            by_score=True,
        ),
        _has(
            "hit_rate r_precision",
            precision=_ABOVE_ZERO,
            recall=_ABOVE_ZERO,
            mrr=_ABOVE_ZERO,
            map={"over": "hits", **_ABOVE_ZERO},
            ndcg={"ties": "average"},
        ),
    ),
}
