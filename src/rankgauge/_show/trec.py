"""trec_eval's lines, with its names only on the numbers that it would print."""

from collections.abc import Mapping, Sequence
from typing import Any

from rankgauge._core.errors import printable
from rankgauge._core.tallies import Tallies
from rankgauge._metrics.grammar import parse
from rankgauge._metrics.presets import PRESETS
from rankgauge._metrics.resolve import MetricDefinition, resolve
from rankgauge._show.export import records

# Our name: trec_eval's when cut at k, and when uncut.
_TREC_NAMES = {
    "precision": ("P", "set_P"),
    "recall": ("recall", "set_recall"),
    "f1": ("F", "set_F"),
    "hits": ("num_rel_ret", "num_rel_ret"),
    "hit_rate": ("success", "success"),
    "r_precision": ("Rprec", "Rprec"),
    "map": ("map_cut", "map"),
    "mrr": ("recip_rank", "recip_rank"),
    "unjudged": ("unj", "unjudged"),
    "ndcg": ("ndcg_cut", "ndcg"),
}
# Those that it has uncut alone.
_UNCUT = {
    "infap": "infAP",
    "rndcg": "Rndcg",
    "normalized_gain": "G",
    "binary_gain": "binG",
    "rbp_residual": "rbp_resid",
    "f_measure": "set_F",
}
_LEVELS = {"iprec": ("iprec_at_recall", "recall"), "rprec_mult": ("Rprec_mult", "times")}
_SUMS = ("num_ret", "num_rel", "num_rel_ret", "num_nonrel_judged_ret")


def trec_line(name: str, user: str, value: str) -> str:
    return f"{_word(name):22}\t{_word(user)}\t{printable(value)}\n"


def trec_text(
    names: Mapping[str, str],
    means: Mapping[str, float],
    per_user: Mapping[str, Any],
    each: bool,
) -> str:
    """Write trec_eval's three columns, with each user's lines first if asked, as its -q does."""
    lines = []

    def add(name: str, user: str, value: float) -> None:
        is_count = name in ("num_q", *_SUMS)
        lines.append(trec_line(name, user, format(value, ".0f" if is_count else "6.4f")))

    for row in sorted(records(per_user), key=lambda row: str(row["user"])) if each else ():
        who = "/".join(str(row[x]) for x in ("user", "case") if x in row)
        for key, name in names.items():
            if row.get(key) is not None and name not in ("gm_map", "gm_bpref"):
                add(name, who, row[key])
    add("num_q", "all", len(per_user["user"]))
    for key, name in names.items():
        is_sum = name in _SUMS
        add(name, "all", sum(x for x in per_user[key] if x == x) if is_sum else means[key])
    return "".join(lines)


def trec_names(columns: Sequence[MetricDefinition], tallies: Tallies) -> dict[str, str]:
    """Name each key as trec_eval does. Keys that would then share a name keep their own."""
    names = {}
    for column in columns:
        cut, uncut = _TREC_NAMES.get(
            column.name, (column.name, _UNCUT.get(column.name, column.name))
        )
        if column.name in _LEVELS and not column.custom:
            series, parameter = _LEVELS[column.name]
            cut = uncut = f"{series}_{parse(column.definition).given[parameter]:.2f}"
        if _is_relative(column):
            cut, uncut = "relative_P", "set_relative_P"
        names[column.key] = uncut if column.k is None else f"{cut}_{column.k}"
        if column.custom or departs(column, tallies):
            is_ours = column.custom or any(sign in column.key for sign in "@:(")
            names[column.key] = column.key if is_ours else column.definition
    taken = list(names.values())
    return {key: name if taken.count(name) == 1 else key for key, name in names.items()}


def departs(column: MetricDefinition, tallies: Tallies) -> bool:
    """Whether trec_eval has this metric, and on these inputs gives another number under any flags."""
    if column.custom or column.name not in PRESETS["trec_eval"].metrics:
        return False
    asked, rules = parse(column.definition), column.rules
    given = {"over": asked.given["over"]} if _is_relative(column) else {}
    if column.name in _LEVELS:
        given = {name: asked.given[name] for name in _LEVELS[column.name][1:]}
    ours = resolve(asked, {})
    theirs = resolve(asked._replace(key="", given=given), {"like": "trec_eval"})
    # Its -l sets the lowest relevant grade, but every grade gains. Its -c and -J cover the rest.
    graded = "min_grade" in PRESETS["trec_eval"].metrics[column.name]
    return (
        (ours.parameters, ours.pooled) != (theirs.parameters, False)
        or (graded and ours.min_grade > 1)
        or ours.min_grade < 0
        or rules.drops_own_id
        or rules.positive_scores
        or "fractions" in tallies.remarks
        or (rules.no_relevant in ("skip", "one") and tallies["no_relevant"] > 0)
        or (rules.no_truth in ("zero", "one") and tallies["no_truth"] > 0)
        or (rules.ties != "id" and tallies["ties"] > 0)
        or (not rules.by_score and tallies["rank_contradicts_score"] > 0)
    )


def _is_relative(column: MetricDefinition) -> bool:
    over = "over=capped" if column.k else "over=listed_capped"
    return column.name == "precision" and over in column.definition


def _word(text: str) -> str:
    return printable(text).replace(" ", "\\x20")
