"""The commands by name. Each is imported when it is asked for, so that one starts sooner."""

from collections import UserDict
from importlib import import_module
from typing import Any

import click

from rankgauge._cli.completion import with_completions

_MODULES = {
    "split": "split",
    "evaluate": "evaluate",
    "compare": "compare",
    "why": "why",
    "inspect": "why",
    "explain": "explain",
    "top-k": "top_k",
    "fuse": "runs",
    "pool": "runs",
    "trec-eval": "trec_eval.command",
    "metrics": "metrics",
}


class Commands(UserDict[str, Any]):
    def __init__(self) -> None:
        super().__init__(_MODULES)

    def __getitem__(self, name: str) -> click.Command:
        module = import_module(f"rankgauge._cli.{self.data[name]}")
        return with_completions(getattr(module, name.replace("-", "_")))
