"""Ranking metrics for PyTorch's training loops. This needs the "torch" extra."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rankgauge._api.batches.meter import Intake
from rankgauge._api.batches.request import Request, Words
from rankgauge._api.batches.slips import warn_of_new_epoch
from rankgauge._api.batches.whole import Update, result_of
from rankgauge._api.evaluate import announced
from rankgauge._api.flat import flat
from rankgauge._api.result import Result
from rankgauge._core.errors import ConfigError, missing_extra
from rankgauge._match.backends.devices import is_tensor
from rankgauge._match.models.model import Model
from rankgauge._match.models.scores import Scores, real_tensor
from rankgauge._metrics.resolve import DEFAULT_METRICS, Metrics

try:
    import torch
    import torchmetrics
except ImportError as error:
    raise ImportError(str(missing_extra("rankgauge.torch", "torch")), name=error.name) from error

__all__ = ["RankingMetrics"]

_OF_TORCHMETRICS = (
    "compute_on_cpu",
    "compute_with_cache",
    "dist_sync_on_step",
    "distributed_available_fn",
    "process_group",
    "sync_on_compute",
)


@dataclass(frozen=True, eq=False)
class _Entry:
    """One update, in a list state, where torchmetrics expects a tensor. It stays on the host."""

    batch: Update | None
    n_numbered: int  # so far in this process

    @property
    def shape(self) -> int:
        """No two are alike, so a `MetricCollection` never lets one metric update for another."""
        return id(self)

    def to(self, device: Any) -> "_Entry":
        return self

    def __deepcopy__(self, memo: Any) -> "_Entry":
        return self


class RankingMetrics(torchmetrics.Metric):
    """Metrics of logits against targets, which merge across processes.

    It takes the options of `rankgauge.evaluate`, and those of a `torchmetrics.Metric` but for
    `dist_sync_fn`. With `users`, one whom a distributed sampler repeats counts once.

    >>> metric = RankingMetrics(["mrr", "recall@1"])
    >>> metric.update(torch.tensor([[0.9, 0.5, 0.1]]), torch.tensor([2]), seen=torch.tensor([[0]]))
    >>> {name: value.item() for name, value in metric.compute().items()}
    {'mrr': 0.5, 'recall_at_1': 0.0}
    """

    is_differentiable = False
    full_state_update = False
    batches: list[_Entry]

    def __init__(self, metrics: Metrics = DEFAULT_METRICS, **options: Any) -> None:
        super().__init__(
            **{name: options.pop(name) for name in _OF_TORCHMETRICS if name in options}
        )
        words = Words("RankingMetrics", "logits", "target", "seen")
        self._intake = Intake(Request(metrics, options, words))
        self._blank = flat({one.key: math.nan for one in self._intake.request.plan.metrics})
        self._was_read = False  # since the last update
        self.add_state("batches", [], dist_reduce_fx="cat")

    def update(self, logits: Any, target: Any, seen: Any = None, users: Any = None) -> None:
        """Add a batch. A failed update leaves the totals as they were.

        `logits` has a row for each user and a column for each item, or is a `rankgauge.Factors`.
        `target` is a column for each row, several filled up with -1, or a dense or sparse matrix of
        the logits' shape. `seen` takes the last two forms, and its items are not ranked.
        """
        intake, request = self._intake, self._intake.request
        if users is None and (request.plan.held[1:] or request.plan.only is not None):
            raise ConfigError(
                "train, only and each user's candidates go by user, and a sampler may give rows in "
                "any order. Pass users= to update."
            )
        by_query = "groups" in request.reading or "group_sizes" in request.reading
        rankings = logits
        if not (by_query or isinstance(logits, Model)):
            rankings = Scores(real_tensor(logits, "logits", 2) if is_tensor(logits) else logits)
        first = self.batches[-1].n_numbered if self.batches else 0
        batch = intake.batch(rankings, target, seen, users, first, {}, len(self.batches))
        n_numbered = 0 if batch is None else intake.n_numbered(batch)
        if self._was_read and self.batches and n_numbered:
            warn_of_new_epoch(self.batches[0].batch, batch)
        self._was_read = False
        self.batches.append(_Entry(batch, first + n_numbered))

    def forward(self, *args: Any, **kwargs: Any) -> dict[str, torch.Tensor]:
        """Add a batch as `update` does, and return its own values: NaN if it counts nobody."""
        self.update(*args, **kwargs)
        entries = self.batches[-1:]
        if self.dist_sync_on_step and self.distributed_available_fn():
            entries = _gathered(entries, self.process_group)
        batches = _batches(entries)
        means = result_of(self._intake.request, batches, is_step=True).flat() if batches else {}
        self._forward_cache = values = self._tensors(means)  # type: ignore[assignment]
        return values

    def compute(self) -> dict[str, torch.Tensor]:
        """Return the means under the names of `Result.flat`, or NaN before any batch."""
        self._was_read, batches = True, _batches(self.batches)
        means = announced(result_of(self._intake.request, batches)).flat() if batches else {}
        return self._tensors(means)

    def result(self) -> Result:
        """Return all that `compute` knows. It too must be called in every process."""
        self._was_read = True
        syncs = self.sync_on_compute and not self._is_synced and self.distributed_available_fn()
        entries = _gathered(self.batches, self.process_group) if syncs else self.batches
        return announced(result_of(self._intake.request, _batches(entries)))

    def _sync_dist(self, dist_sync_fn: Any = None, process_group: Any = None) -> None:
        self.batches = _gathered(self.batches, process_group or self.process_group)

    def _apply(self, fn: Callable[..., Any], exclude_state: Sequence[str] = "") -> torch.nn.Module:
        return super()._apply(fn, exclude_state=["batches"])

    def _tensors(self, means: Mapping[str, float]) -> dict[str, torch.Tensor]:
        dtype = torch.float32 if self.device.type == "mps" else torch.float64  # which it lacks
        return {
            name: torch.tensor(mean, dtype=dtype, device=self.device)
            for name, mean in (self._blank | dict(means)).items()
        }


def _batches(entries: Sequence[_Entry]) -> list[Update]:
    return [entry.batch for entry in entries if entry.batch is not None]


def _gathered(entries: list[_Entry], group: Any) -> list[_Entry]:
    """Return the entries of every process, in the order of their ranks."""
    every: list[Any] = [None] * torch.distributed.get_world_size(group)
    torch.distributed.all_gather_object(every, entries, group)
    return [entry for own in every for entry in own]
