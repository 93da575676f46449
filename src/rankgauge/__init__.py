"""rankgauge scores ranked lists against what people really chose.

>>> import rankgauge as rg
>>> result = rg.evaluate({"ann": ["a", "b"]}, truth={"ann": ["b"]}, metrics=["mrr", "recall@1"])
>>> dict(result)
{'mrr': 0.5, 'recall@1': 0.0}
"""

from rankgauge._batch import Batch
from rankgauge._catalog import Catalog
from rankgauge._classic import mean_average_precision, ndcg_at, precision_at
from rankgauge._compare import compare
from rankgauge._comparison import Comparison
from rankgauge._errors import ConfigError, DataWarning, Error, InputError
from rankgauge._evaluate import Accumulator, Evaluator, evaluate
from rankgauge._explain import Explanation, explain
from rankgauge._inputs.files import File
from rankgauge._kernels import backend
from rankgauge._measures import DEFAULT_METRICS
from rankgauge._metrics.metric import metric
from rankgauge._metrics.reference import metrics
from rankgauge._models.factors import Factors
from rankgauge._models.scores import Scores
from rankgauge._notes import Note
from rankgauge._result import Result
from rankgauge._stats import Difference, Interval
from rankgauge._table import Table
from rankgauge._version import __version__

__all__ = [
    "DEFAULT_METRICS",
    "Accumulator",
    "Batch",
    "Catalog",
    "Comparison",
    "ConfigError",
    "DataWarning",
    "Difference",
    "Error",
    "Evaluator",
    "Explanation",
    "Factors",
    "File",
    "InputError",
    "Interval",
    "Note",
    "Result",
    "Scores",
    "Table",
    "__version__",
    "backend",
    "compare",
    "evaluate",
    "explain",
    "mean_average_precision",
    "metric",
    "metrics",
    "ndcg_at",
    "precision_at",
]
