"""The public surface. `surface.txt` is today's, and it must hold all of every release's.

To write today's: PYTHONPATH=tests python tests/release/test_surface.py > tests/release/surface.txt.
Those of Spark and PyTorch are pinned in this file.
"""

import dataclasses
import inspect
import json
from importlib.util import find_spec
from pathlib import Path

import click
import pytest
from command import rankgauge
from support import require

import rankgauge as rg
from rankgauge._api.batches.meter import Meter
from rankgauge._api.options import CHOICES, Options
from rankgauge._cli import command
from rankgauge._metrics.builtin import BUILTIN
from rankgauge._metrics.metric import Metric
from rankgauge._metrics.view import View

PINNED = Path(__file__).with_name("surface.txt")
# These are handed out and never made by hand, so their constructors are not public.
GIVEN = {"Accumulator", "Comparison", "Explanation", "Result", "Table", "Difference", "Note"}
GIVEN |= {"Batch", "SparkResult", "Split"}
# Of these types, only the members named here are promised.
PARTLY_PUBLIC = {
    rg.Batch: ["hits", "ideal", "judged", "shown", "n_relevant", "n_listed"],
    View: ["rank", "grade", "items", "top", "where", "sum"],
    Metric: ["at"],
}
OF_TORCHMETRICS = {"is_differentiable", "full_state_update"}  # which it asks of every metric


def signature(function):
    bare = inspect.signature(function).replace(return_annotation=inspect.Signature.empty)
    parameters = [one.replace(annotation=one.empty) for one in bare.parameters.values()]
    return str(bare.replace(parameters=parameters))


def members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("rankgauge")]
    names = dict.fromkeys(name for base in ours for name in vars(base) if not name.startswith("_"))
    return PARTLY_PUBLIC.get(kind) or [name for name in names if name not in OF_TORCHMETRICS]


def member_surface(kind):
    for name in members(kind):
        member = getattr(kind, name, None)  # a field without a default is on instances alone
        assert member is not None or name in kind.__annotations__
        is_method = inspect.isfunction(member) or inspect.ismethod(member)
        yield f"{kind.__name__}.{name}" + (signature(member) if is_method else "")


def python_surface(module):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.isfunction(value):
            yield name + signature(value)
        elif not inspect.isclass(value):
            yield name if name == "__version__" else f"{name} = {value}"
        elif issubclass(value, BaseException):
            yield f"{name}({', '.join(base.__name__ for base in value.__bases__)})"
        else:
            yield name + ("" if name in GIVEN else signature(value))
            if dataclasses.is_dataclass(value) and value is not rg.Batch:
                fields = (field.name for field in dataclasses.fields(value))
                yield from (f"{name}.{field}" for field in fields if not field.startswith("_"))
            yield from member_surface(value)


def commands():
    context = click.Context(command)
    return {name: command.get_command(context, name) for name in command.list_commands(context)}


def surface():
    yield from python_surface(rg)
    yield from (*member_surface(View), *member_surface(Metric), *member_surface(Meter))
    for name in Options.__annotations__:
        yield f"option {name} {' '.join(CHOICES.get(name, ()))}".strip()
    for name, metric in BUILTIN.items():
        parameters = (f"{key}={one.default}" for key, one in metric.parameters.items())
        yield " ".join(["metric", name, *parameters])
    for name, one in commands().items():
        for flag in one.params:
            words = [*flag.opts, *flag.secondary_opts, *getattr(flag.type, "choices", ())]
            words += [f"= {flag.default}"] * bool(getattr(flag, "show_default", False))
            yield " ".join(["rankgauge", name, *words])


def test_names_signatures_and_flags():
    assert sorted(surface()) == sorted(PINNED.read_text().splitlines())


def extends(now, then):
    """Whether a line is the released one, but for more choices or more keywords with defaults."""
    if "(" not in then.partition(" ")[0]:
        later = iter(now.split())
        return now.split()[:2] == then.split()[:2] and all(word in later for word in then.split())
    (name, old), (other, new) = (
        (line.partition("(")[0], line.partition("(")[2][:-1].split(", ")) for line in (then, now)
    )
    added = [at for at, one in enumerate(new) if one not in old and one != "*"]
    by_keyword = all("=" in new[at] and "*" in new[:at] for at in added)
    return name == other and by_keyword and [one for one in new if one in old] == old


@pytest.mark.parametrize(
    "release", sorted(PINNED.parent.glob("*/surface.txt")), ids=lambda path: path.parent.name
)
def test_nothing_that_was_released_has_left(release):
    today = list(surface())
    released = release.read_text().splitlines()
    assert [then for then in released if not any(extends(now, then) for now in today)] == []


@pytest.mark.parametrize(
    ("now", "kept"),
    [("f(a, *, b=1, c=2)", True), ("f(a, *, b=2)", False), ("f(a, c=2, *, b=1)", False),
     ("f(a, *, b=1, c)", False), ("f(a)", False), ("g(a, *, b=1)", False)],
)  # fmt: skip
def test_what_counts_as_keeping_a_signature(now, kept):
    assert extends(now, "f(a, *, b=1)") == kept


def undocumented(module):
    for name in module.__all__:
        value = getattr(module, name)
        if callable(value) and not value.__doc__:
            yield name
        for member in members(value) if inspect.isclass(value) else ():
            if hasattr(value, member) and not getattr(value, member).__doc__:
                yield f"{name}.{member}"


def test_every_public_name_has_a_docstring():
    assert not list(undocumented(rg))


@pytest.mark.spark
def test_the_surface_of_spark():
    require(find_spec("pyspark"), "needs PySpark: make test-all")
    from rankgauge import spark

    assert not list(undocumented(spark))
    assert set(python_surface(spark)) == {
        "SparkResult",
        "SparkResult.n_users",
        "SparkResult.notes",
        "SparkResult.inputs",
        "SparkResult.definitions",
        "SparkResult.per_user(self)",
        "SparkResult.per_item(self)",
        "SparkResult.interval(self, metric, *, confidence=0.95)",
        "SparkResult.by(self, segments)",
        "SparkResult.flat(self, prefix='')",
        "SparkResult.to_dict(self)",
        "SparkResult.to_markdown(self)",
        "compare(systems, /, *, truth=None, metrics=None, baseline=None, pairs='baseline', "
        "test='t', correction='holm', confidence=0.95, **options)",
        f"evaluate(rankings, /, *, truth, metrics={rg.DEFAULT_METRICS}, **options)",
    }


@pytest.mark.torch
def test_the_surface_of_torch():
    require(find_spec("torchmetrics"), "needs PyTorch and torchmetrics: make test-all")
    from rankgauge import torch

    assert not list(undocumented(torch))
    assert set(python_surface(torch)) == {
        f"RankingMetrics(metrics={rg.DEFAULT_METRICS}, **options)",
        "RankingMetrics.update(self, logits, target, seen=None, users=None)",
        "RankingMetrics.forward(self, *args, **kwargs)",
        "RankingMetrics.compute(self)",
        "RankingMetrics.result(self)",
    }


@pytest.mark.parametrize("name", ["", *commands()])
def test_every_help_has_an_example(name):
    ran = rankgauge(*name.split(), "--help")
    assert ran.code == 0
    assert f"rankgauge {name}" in ran.out.partition("Example")[2]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, items in {"good": ["a"], "bad": ["b"]}.items():
        Path(f"{name}.json").write_text(json.dumps(dict.fromkeys(range(9), items)))


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("evaluate bad.json --truth good.json", 0),
        ("evaluate bad.json --truth good.json --min mrr=0.5", 1),
        ("compare good.json bad.json --truth good.json", 0),
        ("compare good.json bad.json --truth good.json --gate", 1),
        ("evaluate bad.json --truth good.json --strict", 2),
        ("evaluate none.json --truth good.json", 2),
        ("evaluate --no-such-flag", 2),
    ],
)
def test_exit_codes(files, arguments, code):
    assert rankgauge(*arguments.split()).code == code


def shape(value):
    if isinstance(value, dict):
        return {key: shape(inner) for key, inner in value.items()}
    return [*map(shape, value[:1])] if isinstance(value, list) else type(value).__name__


def printed(arguments):
    data = json.loads(rankgauge(*arguments.split(), "--truth=good.json", "--format=json").out)
    assert data["schema"] == 1
    return shape(data)


NOTE = {"count": "int", "message": "str", "warns": "bool"}


def test_the_json_of_evaluate(files):
    assert printed("evaluate bad.json -m mrr") == {
        "schema": "int",
        "metrics": {"mrr": "float"},
        "users": "int",
        "notes": {"no_hits": NOTE},
        "definitions": {"mrr": "str"},
        "inputs": {"rankings": "str", "truth": "str"},
    }


def test_the_json_of_explain(files):
    data = printed("explain bad.json -m mrr")
    assert list(data) == ["schema", "metric", "values", "groups", "lacking", "notes", "inputs"]
    assert list(data["groups"][0]) == ["tools", "value", "reasons"]


def test_the_json_of_compare(files):
    data = printed("compare good.json bad.json -m mrr --gate")
    assert " ".join(data) == (
        "schema baseline systems test correction confidence resamples seed users means "
        "differences shared_users notes definitions inputs gate"
    )
    assert list(data["differences"][0]) == [one.name for one in dataclasses.fields(rg.Difference)]
    assert data["notes"] == [NOTE]
    check = {"system": "str", "metric": "str", "failed": "bool", "could_miss": "float"}
    assert data["gate"] == {
        "passed": "bool",
        "tolerance": "float",
        "checks": [check | {"tolerance": "float", "tested": "bool"}],
        "bounds": [],
        "not_checked": [],
        "lost": {},
    }


if __name__ == "__main__":
    print("\n".join(surface()))
