"""Tell a model from lists. implicit's are known by their attributes, without importing it."""

import sys
from importlib import import_module
from typing import Any

from rankgauge._core.errors import ConfigError, InputError
from rankgauge._match.models.embeddings import Embeddings
from rankgauge._match.models.factors import Factors
from rankgauge._match.models.model import Model
from rankgauge._match.models.neighbours import Approximate, Neighbours
from rankgauge._match.models.scores import Scores
from rankgauge._read.arrays import SavedModel


def as_model(source: Any) -> Model | None:
    if isinstance(source, Model):
        return source
    if isinstance(source, type) and issubclass(source, Model):
        raise InputError(
            f"{source.__name__} is a class. Call it: rankgauge.{source.__name__}(...)."
        )
    if isinstance(source, SavedModel):
        return _saved(source)
    base = getattr(sys.modules.get("implicit.recommender_base"), "RecommenderBase", ())
    if isinstance(source, list | tuple) and source and isinstance(source[0], (Model, base)):
        raise InputError(
            "A list of models is not one system. In compare, give each its own name, or if they "
            "differ only in their seed, pass rankgauge.Seeds(models)."
        )
    if not isinstance(source, base):
        return None
    if hasattr(source, "approximate_recommend"):  # an index around an exact model
        if source.approximate_recommend and source.recommend_index is not None:
            return Approximate(source)
        source = source.model
    source = source.to_cpu() if hasattr(source, "to_cpu") else source
    if getattr(source, "similarity", None) is not None:
        return Neighbours(source)
    if getattr(source, "user_factors", None) is None:
        raise InputError(f"The {type(source).__name__} is not fitted. Call its fit() first.")
    return Factors(source.user_factors, source.item_factors)


def _saved_neighbours(name: str, similarity: Any) -> Model:
    try:
        library = import_module("implicit.nearest_neighbours")
    except ImportError:
        raise InputError(
            f"{name} is a nearest-neighbour model of implicit's, which ranks with it: pip install "
            "implicit."
        ) from None
    model = library.ItemItemRecommender()
    model.similarity, model.scorer = similarity, library.NearestNeighboursScorer(similarity)
    return Neighbours(model)


def _saved(saved: SavedModel) -> Model:
    arrays = saved.arrays
    if "neighbours" in arrays:
        return _saved_neighbours(saved.name, arrays["neighbours"])
    try:
        if "user_factors" in arrays:
            more = {key: arrays.get(key) for key in ("item_bias", "user_ids", "item_ids")}
            return Factors(arrays["user_factors"], arrays["item_factors"], **more)
        if "queries" in arrays:
            ids = {key: arrays.get(key) for key in ("query_ids", "doc_ids")}
            similarity = str(arrays.get("similarity", "cosine"))
            return Embeddings(arrays["queries"], arrays["documents"], similarity=similarity, **ids)
        return Scores(
            arrays["scores"], user_ids=arrays.get("user_ids"), item_ids=arrays.get("item_ids")
        )
    except (InputError, ConfigError) as error:
        raise InputError(f"{saved.name}: {error}") from None
