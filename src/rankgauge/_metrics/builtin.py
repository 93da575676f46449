"""The built-in metrics: every `Metric` in the family modules, in the order written."""

from rankgauge._metrics import (
    beyond,
    gain_curves,
    gains,
    judgments,
    ranks,
    recall_levels,
    sets,
    system,
)
from rankgauge._metrics.metric import Metric

BUILTIN = {
    value.name: value
    for family in (sets, ranks, gains, judgments, recall_levels, gain_curves, beyond, system)
    for value in vars(family).values()
    if isinstance(value, Metric)
}
