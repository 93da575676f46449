"""Hand each kind of model to its way of ranking."""

from collections.abc import Iterator

from rankgauge._match.models import neighbours, rank_factors, rank_scores
from rankgauge._match.models.candidates import Job, Lineup
from rankgauge._match.models.factors import Factors
from rankgauge._match.models.scores import Scores


def model_jobs(lineup: Lineup) -> Iterator[Job]:
    model = lineup.model
    if isinstance(model, Factors):
        return rank_factors.jobs(model, lineup)
    if isinstance(model, Scores):
        return rank_scores.jobs(model, lineup)
    assert isinstance(model, neighbours.Neighbours)
    return neighbours.jobs(model, lineup)
