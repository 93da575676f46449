"""rankgauge scores ranked lists against what people really chose.

>>> import rankgauge as rg
>>> result = rg.evaluate({"ann": ["a", "b"]}, truth={"ann": ["b"]}, metrics=["mrr", "recall@1"])
>>> dict(result)
{'mrr': 0.5, 'recall@1': 0.0}
"""

import typing as _typing
from importlib import import_module as _import_module

from rankgauge._api import old_names as _old_names
from rankgauge._api.classic import mean_average_precision, ndcg_at, precision_at
from rankgauge._api.evaluate import Accumulator, Evaluator, evaluate
from rankgauge._api.result import Result
from rankgauge._api.table import Table
from rankgauge._core.errors import ConfigError, DataWarning, Error, InputError
from rankgauge._core.kernels import backend
from rankgauge._match.models.baselines import Popular, Random
from rankgauge._match.models.embeddings import Embeddings
from rankgauge._match.models.factors import Factors
from rankgauge._match.models.scores import Scores
from rankgauge._match.negatives import Negatives
from rankgauge._metrics.batch import Batch
from rankgauge._metrics.metric import metric
from rankgauge._metrics.reference import metrics
from rankgauge._metrics.resolve import DEFAULT_METRICS
from rankgauge._read.catalog import Catalog
from rankgauge._read.files.file import File
from rankgauge._score.notes import Note
from rankgauge._version import __version__

if _typing.TYPE_CHECKING:
    from rankgauge._api.batches.meter import accumulator
    from rankgauge._api.compare.compare import compare
    from rankgauge._api.compare.comparison import Comparison
    from rankgauge._api.compare.seeds import Seeds
    from rankgauge._api.explain import Explanation, explain
    from rankgauge._api.runs import fuse, pool
    from rankgauge._api.split.split import Split, split
    from rankgauge._api.top_k import top_k
    from rankgauge._score.significance import Difference, Interval
else:
    # Loaded on first use, so that a plain evaluation starts sooner.
    _LATER = {
        "accumulator": "_api.batches.meter",
        "compare": "_api.compare.compare",
        "Comparison": "_api.compare.comparison",
        "Seeds": "_api.compare.seeds",
        "explain": "_api.explain",
        "Explanation": "_api.explain",
        "split": "_api.split.split",
        "Split": "_api.split.split",
        "top_k": "_api.top_k",
        "fuse": "_api.runs",
        "pool": "_api.runs",
        "Difference": "_score.significance",
        "Interval": "_score.significance",
    }

    def __getattr__(name):
        if name not in _LATER:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_import_module(f"{__name__}.{_LATER[name]}"), name)

    def __dir__():
        return sorted({*globals(), *__all__})


_old_names.register()

__all__ = [
    "DEFAULT_METRICS",
    "Accumulator",
    "Batch",
    "Catalog",
    "Comparison",
    "ConfigError",
    "DataWarning",
    "Difference",
    "Embeddings",
    "Error",
    "Evaluator",
    "Explanation",
    "Factors",
    "File",
    "InputError",
    "Interval",
    "Negatives",
    "Note",
    "Popular",
    "Random",
    "Result",
    "Scores",
    "Seeds",
    "Split",
    "Table",
    "__version__",
    "accumulator",
    "backend",
    "compare",
    "evaluate",
    "explain",
    "fuse",
    "mean_average_precision",
    "metric",
    "metrics",
    "ndcg_at",
    "pool",
    "precision_at",
    "split",
    "top_k",
]
