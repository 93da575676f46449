"""Names for metrics that every logger takes."""

import re
from collections.abc import Mapping

from rankgauge._core.errors import ConfigError, quoted


def flat(means: Mapping[str, float], prefix: str = "") -> dict[str, float]:
    """Write keys in letters, digits, "_" and ".", since MLflow refuses "@", ":" and "="."""
    keys: dict[str, str] = {}
    for key in means:
        name = re.sub(r"[^\w.]+", "_", key.replace("@", "_at_")).strip("_.")
        if keys.setdefault(name, key) != key:
            raise ConfigError(
                f"{quoted(keys[name])} and {quoted(key)} have the same flat name, {quoted(name)}. "
                "Leave one out, or rename it."
            )
    return {prefix + name: means[key] for name, key in keys.items()}
