"""Every way to search a factor model, and the check that each must pass."""

import os
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec
from unittest.mock import patch

import numpy as np
from factor_worlds import world
from generated import expected, requests
from scipy.sparse import csr_matrix
from support import require

import rankgauge as rg
from rankgauge._core import kernels
from rankgauge._core.kernels import fallback
from rankgauge._match.backends import cpu, devices, screen

SCREENS = kernels.kernels.INSTRUCTIONS
BACK_ENDS = [*SCREENS, "float", "twin"]
TORCH_BACK_ENDS = ["torch", "triton"]


def needed(module):
    require(find_spec(module.partition(".")[0]), f"needs {module}: run `make test-all`")
    return import_module(module)


def device():
    """Where the torch back ends are tested: on a GPU if there is one."""
    return "cuda" if needed("torch").cuda.is_available() else "cpu"


@contextmanager
def back_end(name, gives_up=False):
    with ExitStack() as stack:
        if name in TORCH_BACK_ENDS:
            stack.enter_context(patch.object(devices, "HOST", ()))
            switches = {"RANKGAUGE_TRITON": str(int(name == "triton"))}
            switches["TRITON_INTERPRET"] = str(int(device() == "cpu"))
            stack.enter_context(patch.dict(os.environ, switches))
            needed(name)
        else:
            wanted = name.replace("twin", "float")
            stack.enter_context(patch.object(kernels, "_INSTRUCTIONS", wanted))
        stack.enter_context(patch.object(screen, "_FEWEST_USERS", 0))
        if not gives_up:
            stack.enter_context(patch.object(screen, "_MOST_WASTE", np.inf))
        if name == "twin":
            stack.enter_context(patch.object(cpu, "kernels", fallback))
        yield


def given_to(name, array):
    """The array as a back end is given it."""
    if array is None or name not in TORCH_BACK_ENDS:
        return array
    return needed("torch").tensor(array, device=device())


def everything(result):
    facts = {name: column.tolist() for name, column in result._per_user.facts.items()}
    return dict(result), dict(result.notes), facts


def check(kind, seed, names=BACK_ENDS):
    """Hold some back ends to the float tiles, to the matrix of scores, and to a full sort."""
    w = world(kind, seed)
    ties = ["input", "average", "id", "worst", "best"][seed % 5]
    wanted = requests(["ndcg", "map", "precision"], [w.k])
    lists = [f"novelty@{w.k}"] * (seed % 3 == 1 and ties != "average" and bool(w.seen.any()))
    evaluator = rg.Evaluator(
        truth=csr_matrix(w.relevant), train=csr_matrix(w.seen), metrics=[*wanted, *lists], ties=ties
    )
    results = {}
    for name in dict.fromkeys(["float", *names]):
        users, items, bias = (given_to(name, x) for x in (w.users, w.items, w.bias))
        with back_end(name, gives_up=seed % 4 == 3):
            result = evaluator.evaluate(rg.Factors(users, items, item_bias=bias))
        results[name] = everything(result)
    assert results == dict.fromkeys(results, results["float"]), seed
    with back_end(name):
        of_scores = evaluator.evaluate(rg.Scores(given_to(name, w.scores)))  # which retires nobody
    assert dict(result) == dict(of_scores), seed
    assert result.notes.get("ties") == of_scores.notes.get("ties"), seed
    if ties == "input":
        ranked = {user: w.ranking(user).tolist() for user in range(len(w.users))}
        truth = {
            u: dict.fromkeys(np.flatnonzero(row).tolist(), 1) for u, row in enumerate(w.relevant)
        }
        assert {key: result[key] for key in wanted} == expected(wanted, ranked, truth)
