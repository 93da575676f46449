"""Hand each kind of model to its way of ranking."""

from collections.abc import Iterator

from rankgauge._match.models import neighbours, rank_factors, rank_scores
from rankgauge._match.models.candidates import Job, RankingTask
from rankgauge._match.models.factors import Factors
from rankgauge._match.models.scores import Scores


def model_jobs(task: RankingTask) -> Iterator[Job]:
    model = task.model
    if isinstance(model, Factors):
        return rank_factors.jobs(model, task)
    if isinstance(model, Scores):
        return rank_scores.jobs(model, task)
    assert isinstance(model, neighbours.Neighbours)
    return neighbours.jobs(model, task)
