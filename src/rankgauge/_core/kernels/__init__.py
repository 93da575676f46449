"""The inner loops: compiled where possible, and otherwise their NumPy twins.

Each kernel is documented on its twin in `fallback/`, and written in the `.pxi` file of the same name.
Only `screen.pxi` has no twin: it saves work and changes no value, so the fallback goes without.
Kernels trust their offsets and positions; `Lists` and `Ids` are what guarantee them.
"""

import os
import warnings
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Literal

from rankgauge._core.errors import quoted


def _load() -> ModuleType:
    wanted = os.environ.get("RANKGAUGE_BACKEND", "").lower()
    if wanted not in ("", "compiled", "numpy"):
        message = (
            f'RANKGAUGE_BACKEND is {quoted(wanted)}, not "compiled" or "numpy", and is ignored.'
        )
        warnings.warn(message, stacklevel=2)
    if wanted != "numpy":
        try:
            return import_module("rankgauge._core.kernels.native")
        except ImportError:
            if wanted == "compiled":
                raise
    return import_module("rankgauge._core.kernels.fallback")


if TYPE_CHECKING:
    from rankgauge._core.kernels import fallback as kernels
else:
    kernels = _load()

__all__ = ["backend", "instructions", "kernels"]


def _choose_instructions() -> str:
    usable = (*kernels.INSTRUCTIONS, "float")
    wanted = os.environ.get("RANKGAUGE_INSTRUCTIONS", "").lower() or usable[0]
    if wanted in usable:
        return wanted
    warnings.warn(
        f"RANKGAUGE_INSTRUCTIONS is {quoted(wanted)}, and is ignored. This processor and this "
        f"build allow {', '.join(map(quoted, usable))}.",
        stacklevel=2,
    )
    return usable[0]


_INSTRUCTIONS = _choose_instructions()


def instructions() -> str:
    """Name what screens a factor model's items: "vnni", "avx512", "avx2", "neon" or "float"."""
    return _INSTRUCTIONS


def backend() -> Literal["compiled", "numpy"]:
    """Say which kernels are in use. Both give the same numbers.

    "numpy" means that the package was installed without a C compiler, or that the environment
    variable RANKGAUGE_BACKEND was "numpy" when it was imported.
    """
    return "compiled" if kernels.__name__.endswith("native") else "numpy"
