"""The cases. Each is a function of the scale that yields races."""

from typing import NamedTuple


class Case(NamedTuple):
    function: str
    about: str
    environment: str = ".venv-peers"


CASES = {
    "array": Case("objects:array", "an int32 array and CSR truth, beside implicit"),
    "lists": Case("objects:lists", "Python lists, beside a loop over sets"),
    "dicts": Case("objects:dicts", "dicts with text ids, beside pytrec_eval"),
    "pandas": Case("tables:pandas", "a table with ranks, beside RecTools", ".venv-peers-numpy1"),
    "split": Case("splits:split", "a log in pandas, beside the same split by hand"),
    "trec": Case("files:trec", "TREC files, beside pytrec_eval"),
    "real-run": Case("files:real_run", "one small real run, as files and dicts, likewise"),
    "scored-rows": Case("scored_rows:scored_rows", "scores and labels, beside scikit-learn"),
    "command": Case("files:command", "the whole command, beside importing NumPy and Polars"),
    "gowalla": Case("models:gowalla", "factors trained on real check-ins, beside implicit"),
    "top-k": Case("models:top_k", "their lists, beside implicit's recommend"),
    "als": Case("models:als", "factors trained on synthetic clicks, likewise"),
    "movietweetings": Case("models:movietweetings", "factors trained on real ratings, likewise"),
    "unprunable": Case("models:unprunable", "unit-length factors, beside the bare product"),
    "wide": Case("models:wide", "the same at width 384"),
    "unscreenable": Case("models:unscreenable", "awkward factors, beside the float tiles"),
    "logits": Case("tensors:logits", "a loop over logits, beside topk and torchmetrics", ".venv"),
    "gpu-logits": Case("tensors:gpu_logits", "the same on a GPU", ".venv"),
    "gpu-factors": Case("tensors:gpu_factors", "factors on a GPU, beside torch's product", ".venv"),
    "spark": Case("spark:evaluator", "Spark tables, beside RankingEvaluator"),
    "isin": Case("objects:isin", "both backends and the classic three, beside np.isin loops"),
    "ranx": Case("objects:ranx", "dicts, beside ranx with and without its conversion"),
    "permutation": Case("significance:permutation", "the permutation test, beside ranx's"),
    "model-threads": Case("scaling:model_threads", "two threads beside one, on models"),
    "threads": Case("scaling:threads", "the same on lists"),
    "users": Case("scaling:users", "ten times the users"),
    "metrics": Case("scaling:metrics", "twenty metrics beside three"),
    "small": Case("scaling:small", "a call on 100 users, beside a loop on 1,000"),
    "streams": Case("memory:streams", "time and peak memory at 10 and 100 million rows"),
    "model-memory": Case("memory:model", "peak memory with ten times the scores"),
    "shapes": Case("shapes:shapes", "awkward inputs, per row beside the array"),
}
