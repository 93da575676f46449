"""The words that stand for a baseline or for negatives, where a command would take a file."""

import os
import re
from typing import Any

from rankgauge._core.errors import ConfigError, quoted
from rankgauge._match.models.baselines import Baseline, Popular, Random
from rankgauge._match.negatives import Negatives
from rankgauge._read.files.file import File

_BASELINES = "baseline:popular, baseline:popular:7d, baseline:random and baseline:random:SEED"
_NEGATIVES = "100, 100:seed=1, 100:by=popularity,seed=1 or 100:expected"


def baseline(text: str) -> Baseline | None:
    """Return the baseline that an argument names. A file of that name wins."""
    word, _, rest = text.partition(":")
    if word.lower() not in ("baseline", "baselines") or not rest or os.path.exists(text):
        return None
    name, sign, detail = rest.lower().partition(":")
    if name == "popular":
        return Popular(window=detail if sign else None)
    if name == "random" and (not sign or re.fullmatch("[0-9]{1,30}", detail)):
        return Random(seed=int(detail or 0))
    raise ConfigError(f"There is no {quoted(text)}. The baselines are {_BASELINES}.")


def with_models(options: dict[str, Any]) -> list[File]:
    """Turn --fallback and --negatives into options. Return the file that the latter names."""
    if "fallback" in options:
        text = options["fallback"]
        is_bare = re.match("(popular|random)(:|$)", text, re.I) and not os.path.exists(text)
        options["fallback"] = baseline(f"baseline:{text}" if is_bare else text) or File(text)
    if (text := options.pop("negatives", None)) is None:
        return []
    if "candidates" in options:
        raise ConfigError("--negatives and --candidates both say what a model may rank. Give one.")
    drawn = re.fullmatch(r"(-?[0-9]{1,30})(?::(.*))?", text)
    if drawn is None:
        options["candidates"] = Negatives(file := File(text))
        return [file]
    options["candidates"] = Negatives(int(drawn[1]), **_how_drawn(text, drawn[2]))
    return []


def _how_drawn(text: str, details: str | None) -> dict[str, Any]:
    how: dict[str, Any] = {}
    for part in re.split("[,:]", details.lower().replace(" ", "")) if details is not None else ():
        if part in ("expected", "expected=true"):
            how["expected"] = True
        elif part.removeprefix("by=") in ("uniform", "popularity"):
            how["by"] = part.removeprefix("by=")
        elif re.fullmatch("seed=[0-9]{1,30}", part):
            how["seed"] = int(part.removeprefix("seed="))
        else:
            raise ConfigError(
                f"--negatives is {quoted(text)}, and must be a file or like {_NEGATIVES}."
            )
    return how
