"""The private names in pickles of release 0.1.0. People keep such pickles, so they still load."""

import sys
from dataclasses import fields, is_dataclass
from functools import partialmethod
from types import ModuleType
from typing import Any

_MODULES = "exposure fingerprint ids notes record result rules stats table tallies"


def register() -> None:
    """Pickle imports the package before it looks for a module, so it finds these in place."""
    for name in _MODULES.split():
        module = ModuleType(f"rankgauge._{name}")
        vars(module)["__getattr__"] = _todays
        sys.modules.setdefault(module.__name__, module)


def _todays(name: str) -> Any:
    if name.startswith("__"):  # tools that go through all modules ask for these
        raise AttributeError(name)
    from rankgauge._api.result import Result
    from rankgauge._api.table import Table
    from rankgauge._core.ids import _rehashed
    from rankgauge._core.rules import Rules
    from rankgauge._core.tallies import Tallies
    from rankgauge._metrics.exposure import Exposure
    from rankgauge._metrics.resolve import MetricDefinition
    from rankgauge._score.fingerprint import Fingerprint
    from rankgauge._score.notes import Note
    from rankgauge._score.per_user import PerUser
    from rankgauge._score.significance import Difference, Interval

    same = {one.__name__: one for one in (_rehashed, Fingerprint, Interval, Table)}
    rebuilt: dict[str, type] = {"Column": MetricDefinition, "Record": PerUser}
    rebuilt |= {one.__name__: one for one in (Difference, Exposure, Note, Result, Rules, Tallies)}
    if name in rebuilt:
        return type(name, (rebuilt[name],), {"__setstate__": partialmethod(_become, rebuilt[name])})
    if name not in same:
        raise AttributeError(f"Of a pickle of rankgauge 0.1.0 only results load, and not {name}.")
    return same[name]


def _become(stand_in: object, kind: Any, state: dict[str, Any]) -> None:
    """Construct today's type in place, so that a field which it has gained gets its default."""
    from rankgauge._score.saved_body import is_custom

    object.__setattr__(stand_in, "__class__", kind)
    if "definition" in state:
        state["custom"] = is_custom(state["definition"])
    if is_dataclass(kind):
        known = {one.name: state[one.name] for one in fields(kind) if one.name in state}
        type(stand_in).__init__(stand_in, **known)
    else:
        kind.__init__(stand_in, state["_record"], state["_truth"], state.get("notes"))
