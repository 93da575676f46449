"""The metrics' own descriptions, for `rankgauge metrics` and the manual."""

import inspect
from typing import NamedTuple

from rankgauge._metrics.builtin import BUILTIN
from rankgauge._metrics.grammar import choices, schema, value_text
from rankgauge._metrics.metric import Metric

NEEDS = {
    "train": "train (--train FILE)",
    "catalog": "catalog (--catalog FILE), or train for its items",
    "features": "a Catalog with vectors or categories (--catalog FILE)",
    "categories": "a Catalog with categories (--catalog FILE)",
    "every score": "a model, or lists that hold all of their users' judged items",
}


class Entry(NamedTuple):
    summary: str
    formula: str
    facts: dict[str, str]


def entry(metric: Metric) -> Entry:
    # Docstrings are gone under python -OO.
    paragraphs = (inspect.getdoc(metric.formula) or "\n\n\n\n").split("\n\n")
    summary, formula, source = (" ".join(paragraph.split()) for paragraph in paragraphs)
    types = schema(metric)
    parameters = [
        f"{name}={value_text(name, parameter.default)} ({choices(types[name])})"
        for name, parameter in metric.parameters.items()
    ] + ["mean=users (users|pooled)"] * metric.poolable
    facts = {
        "Parameters": ", ".join(parameters),
        "Needs": "; ".join(
            NEEDS[need] for need in (*metric.needs.data, metric.needs.depth) if need in NEEDS
        ),
        "Better": "higher" if metric.higher_is_better else "lower",
        "Per user": "" if metric.needs.per_user else "no",
        "Averages ties": "yes" if metric.averages_ties else "no",
        "Source": source.removeprefix("Source: "),
    }
    return Entry(summary, formula, {name: fact for name, fact in facts.items() if fact})


def metrics() -> dict[str, str]:
    """Return the built-in metrics by name, each with its description, formula and parameters.

    >>> metrics()["recall"].splitlines()[0]
    'The share of the relevant items that is in the top k.'
    """
    described = {}
    for name, metric in BUILTIN.items():
        summary, formula, facts = entry(metric)
        lines = [f"{label}: {fact}" for label, fact in facts.items()]
        described[name] = "\n".join([summary, "", formula, "", *lines])
    return described
