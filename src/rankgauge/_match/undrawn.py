"""Users whose negatives are not drawn, because the mean over all draws is wanted."""

from dataclasses import dataclass, field

from rankgauge._core.types import Floats, Ints
from rankgauge._match.lists import Matched
from rankgauge._metrics.batch import Batch
from rankgauge._metrics.expected import OverDraws
from rankgauge._metrics.metric import Share
from rankgauge._metrics.resolve import ResolvedMetric


@dataclass(frozen=True, eq=False, kw_only=True)
class Undrawn(Matched):
    """`found` has the ranks among all of a user's negatives, and `n_listed` the size of a pool."""

    n_drawn: int
    n_negatives: Ints
    _over_draws: dict[Batch, OverDraws] = field(default_factory=dict)

    def mean(self, resolved: ResolvedMetric, batch: Batch) -> Floats | Share:
        if batch not in self._over_draws:
            self._over_draws[batch] = OverDraws(batch, self.n_drawn, self.n_negatives)
        return self._over_draws[batch].mean(resolved)
