"""One suite over every way to search a factor model that this machine has."""

import os
import subprocess
import sys
import tracemalloc
from unittest.mock import patch

import numpy as np
import pytest
from back_ends import BACK_ENDS, SCREENS, TORCH_BACK_ENDS, back_end, check
from factor_worlds import KINDS

import rankgauge as rg
from rankgauge._match.backends import cpu, screen

screens = pytest.mark.parametrize("name", SCREENS)
OF_TORCH = [pytest.param(name, marks=pytest.mark.torch) for name in TORCH_BACK_ENDS]
every_back_end = pytest.mark.parametrize("name", [*BACK_ENDS, *OF_TORCH])


@pytest.mark.parametrize("kind", KINDS)
def test_values_and_notes_are_those_of_a_full_sort(kind):
    for seed in range(5):
        check(kind, 5 * list(KINDS).index(kind) + seed)


@pytest.mark.parametrize("name", OF_TORCH)
@pytest.mark.parametrize("kind", KINDS)
def test_the_same_with_torch(kind, name):
    nth = list(KINDS).index(kind)
    for seed in range(5) if name == "torch" else [nth % 5]:  # Triton's interpreter is slow
        check(kind, 5 * nth + seed, [name])


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_the_same_on_many_more(kind):
    for seed in range(100, 160):
        check(kind, seed)


@screens
@pytest.mark.parametrize("side", ["users", "items"])
def test_half_of_either_error_term_loses_items(name, side):
    # Where a user's bytes have their full range, the items' term covers most of the users' error.
    cut = 8 if side == "users" and name in ("vnni", "neon") else 2

    class TooTight(screen.Screen):
        def packed_users(self, search):
            self._panels.pack(search.vectors, 0, self._n_panels)
            self._n_packed, (words, scalings) = self._n_panels, super().packed_users(search)
            (scalings if side == "users" else self._panels.scalings)[:, 2] /= cut
            return words, scalings

    rng = np.random.default_rng(0)
    users, items = rng.normal(size=(2, 1000, 2)).astype(np.float32)
    items /= np.linalg.norm(items, axis=1, keepdims=True)
    best = np.argsort(users @ items.T)[:, -3:]
    evaluator = rg.Evaluator(truth=best, metrics="recall@5", exclude_seen=False)
    with back_end(name):
        assert evaluator.evaluate(rg.Factors(users, items))["recall@5"] == 1
        with patch.object(cpu, "Screen", TooTight):
            assert evaluator.evaluate(rg.Factors(users, items))["recall@5"] < 1


def test_near_ties_need_the_slack_of_the_float_tiles():
    """With none, the suite must notice the product's own rounding."""
    real = cpu.Tiles._vectors
    with (
        patch.object(cpu.Tiles, "_vectors", lambda *given: real(*given)._replace(rounding=0.0)),
        pytest.raises(AssertionError),
    ):
        for seed in range(100, 160):
            check("near ties", seed)


def unit_length(n_users=200, n_items=20_000, width=32):
    rng = np.random.default_rng(0)
    users, items = (rng.standard_normal((n, width), np.float32) for n in (n_users, n_items))
    return users, items / np.linalg.norm(items, axis=1, keepdims=True)


def share_multiplied(users, items, truth, metrics):
    """The share of the product that is made in float."""
    evaluator = rg.Evaluator(
        truth=truth, metrics=metrics, catalog=range(len(items)), exclude_seen=False
    )
    with patch.object(np, "matmul", wraps=np.matmul) as matmul:
        evaluator.evaluate(rg.Factors(users, items))
    cells = sum(len(call.args[0]) * call.args[1].shape[1] for call in matmul.call_args_list)
    return cells / len(users) / len(items)


@screens
def test_the_screen_does_the_work_where_it_pays_and_only_there(name):
    users, items = unit_length()
    truth = [[0]] * len(users)
    with back_end(name, gives_up=True):
        assert share_multiplied(users, items, truth, "coverage@10") < 0.05
        items[:, 0] = 100
        assert share_multiplied(users, items, truth, "coverage@10") > 0.3


@pytest.mark.parametrize("name", ["float", "twin"])
def test_users_retire_unless_their_lists_are_needed(name):
    users, items = unit_length()
    worst = np.argmin(users @ items.T, axis=1)[:, None]
    with back_end(name):
        assert 0 < share_multiplied(users, items, worst, "ndcg@10") < 0.05
        assert share_multiplied(users, items, worst, "coverage@10") == 1


@every_back_end
@pytest.mark.parametrize(("relevant", "has_hits"), [(2, True), (3, False), (299, False)])
def test_a_tie_at_the_cutoff_reveals_no_hit_below_it(name, relevant, has_hits):
    items = np.append([5.0, 5.0, 5.0], np.linspace(1, 0, 297))[:, None]
    options = {"truth": [[relevant]], "metrics": "ndcg@1", "ties": "input", "exclude_seen": False}
    with back_end(name):
        notes = rg.evaluate(rg.Factors([[1.0]], items), **options).notes
    assert ("no_hits" not in notes) == has_hits


@screens
def test_screening_adds_under_half_the_items_to_memory(name):
    users, items = unit_length(100, 30_000, 64)

    def peak(name):
        tracemalloc.start()
        with back_end(name):
            share_multiplied(users, items, [[0]] * len(users), "coverage@10")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak(name) - peak("float") < items.nbytes / 2


@every_back_end
@pytest.mark.parametrize(("user", "item"), [(1e200, 1), (1, 1e200), (1e200, 1e-200), (1e-160,) * 2])
def test_factors_whose_squares_leave_float64_are_ranked(name, user, item):
    model = rg.Factors([[user, user]], item * np.arange(300.0)[:, None].repeat(2, axis=1))
    with back_end(name):
        assert rg.evaluate(model, truth=[[296]], train=[[299]], metrics="mrr@5")["mrr@5"] == 1 / 3


@pytest.mark.slow
@pytest.mark.parametrize("wanted", ["", *SCREENS, "float", "mmx"])
def test_the_switch_forces_each_and_warns_of_others(wanted):
    code = "from rankgauge._core.kernels import instructions; print(instructions())"
    environment = os.environ | {"RANKGAUGE_INSTRUCTIONS": wanted}
    run = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert run.stdout.strip() == (BACK_ENDS[0] if wanted in ("", "mmx") else wanted)
    assert ('"mmx", and is ignored' in run.stderr) == (wanted == "mmx")
