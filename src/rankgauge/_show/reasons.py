"""Rules in words, each as what a tool does that we do not."""

from typing import Any

from rankgauge._core.errors import counted
from rankgauge._core.rules import ANY, POSITIVE, grade_text
from rankgauge._metrics.builtin import BUILTIN
from rankgauge._show.text import POLICY_USERS

_SIZES = {
    "k": "k",
    "relevant": "the number of relevant items",
    "capped": "min(k, relevant items)",
    "listed": "the length of the list",
    "listed_capped": "min(length of the list, relevant items)",
    "hits": "the number of hits",
}
_FIXED = {
    ("ties", "input"): "keeps tied items in input order",
    ("ties", "average"): "averages over the orders of tied items",
    ("ties", "ascending"): "orders tied items by ascending id",
    ("ties", "descending"): "orders tied items by descending id, as numbers",
    ("ties", "id_reversed"): "orders tied items by ascending id, as text",
    ("k", 32): "cuts the lists at 32",
    ("float32", True): "rounds scores to float32",
    ("by_score", True): "orders by score, not by the rank column",
    ("binary", True): "ignores grades",
    ("gain", "binary"): "ignores grades",
    ("gain", "linear"): "weighs hits by their grade",
    ("gain", "exp"): "weighs hits by 2^grade - 1",
    ("drops_own_id", True): "drops an item that has the id of its user",
    ("positive_scores", True): "never takes an item with a score of 0 or less for a hit",
    ("rounding", "up"): "rounds the hits that a recall level needs up",
    ("tail", "with_unjudged"): "gives 0 to a list that is judged throughout",
    ("scaled", False): "does not divide grades by the user's highest",
    ("matrix_grades", True): "takes the matrix's values as grades",
    ("whole_grades", True): "cuts off the fractions of grades",
    ("min_grade", ANY): "takes every truth row as relevant",
    ("own min_grade", POSITIVE): "gives a gain for every grade above 0",
    ("discount", "jarvelin"): "discounts by log2(max(rank, 2))",
    ("mean", "pooled"): "pools all users' hits instead of averaging over users",
}


def reason(rule: str, value: Any, metric: str, n_users: int, unit: str = "user") -> str:
    """Describe one rule. `n_users` is how many it takes into the mean, or out of it."""
    if rule in POLICY_USERS:
        who = f"the {counted(n_users, unit)} {POLICY_USERS[rule]}"
        if value == "skip":
            return f"leaves out {who}"
        is_fixed = not BUILTIN[metric].needs.scores_users_without_truth
        return f"counts {who}" + (" as 1" if value == "one" else " as 0") * is_fixed
    if (rule, value) in _FIXED:
        return _FIXED[rule, value]
    if rule == "over":
        return f"divides {metric} by {_SIZES[value]}"
    if rule == "ideal":
        return f"makes the ideal list as long as {_SIZES[value]}"
    if rule.endswith("min_grade"):
        return f"takes grades from {grade_text(value)} up as relevant"
    return f"uses {rule}={value}"
