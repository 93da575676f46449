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
    "trec": Case("files:trec", "TREC files, beside pytrec_eval"),
    "command": Case("files:command", "the whole command, beside importing NumPy and Polars"),
    "als": Case("models:als", "trained factors, beside implicit"),
    "movietweetings": Case("models:movietweetings", "factors trained on real ratings, likewise"),
    "unprunable": Case("models:unprunable", "random factors, beside the bare multiplication"),
    "spark": Case("spark:evaluator", "Spark tables, beside RankingEvaluator"),
    "isin": Case("objects:isin", "both backends and the classic three, beside np.isin loops"),
    "ranx": Case("objects:ranx", "dicts, beside ranx with and without its conversion"),
    "permutation": Case("significance:permutation", "the permutation test, beside ranx's"),
    "threads": Case("scaling:threads", "two threads beside one"),
    "users": Case("scaling:users", "ten times the users"),
    "metrics": Case("scaling:metrics", "twenty metrics beside three"),
    "small": Case("scaling:small", "a call on 100 users, beside a loop on 1,000"),
    "streams": Case("memory:streams", "time and peak memory at 10 and 100 million rows"),
    "model-memory": Case("memory:model", "peak memory with ten times the scores"),
    "shapes": Case("shapes:shapes", "awkward inputs, per row beside the array"),
}
