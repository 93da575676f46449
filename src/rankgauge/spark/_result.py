"""The outcome of an evaluation on Spark."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn

from rankgauge._api.summed import Summed, segmented
from rankgauge._core.errors import ConfigError
from rankgauge._score.segments import label_prefix
from rankgauge._score.totals import Totals
from rankgauge._show.writers import as_markdown
from rankgauge.spark._population import Population

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class SparkResult(Summed):
    """The mean of each metric, as in a `Result`. The values of single users stay on the cluster.

    `per_user` and `by` read the inputs again, so cache those that are costly or not repeatable.
    Results come from `rankgauge.spark.evaluate`; they are not made by hand.
    """

    def __init__(self, population: Population, totals: Totals) -> None:
        super().__init__(totals)
        self._population = population

    @property
    def n_users(self) -> int:
        """The number of users in the mean. Their ids are in `per_user()`."""
        return self._totals.n_users

    def per_user(self) -> "DataFrame":
        """Return a lazy DataFrame with the column "user" and one per metric.

        Null marks a user whom a metric leaves out, so that Spark's `avg` passes over them.
        """
        frame: DataFrame = self._population.as_frame(list(self._totals.moments))
        return frame

    def per_item(self) -> NoReturn:
        """Refuse: hits stay on the cluster."""
        raise ConfigError(
            "per_item is not available on Spark, where users' hits stay on the cluster. Collect a "
            "sample of users, and pass it to rankgauge.evaluate."
        )

    def by(self, segments: Any) -> Mapping[Any, "SparkResult"]:
        """Return a result for each segment that has users, from one more pass over the inputs.

        `segments` is "history", a Spark DataFrame with the two columns user and label, or anything
        else that `Result.by` takes.
        """
        parts = {label: SparkResult(*part) for label, part in self._population.by(segments).items()}
        return segmented(label_prefix(segments), parts)

    def to_markdown(self) -> str:
        """Return the means with their intervals, and the notes."""
        return as_markdown(self._document())
