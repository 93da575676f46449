"""The body of a saved result: a line of JSON, and the arrays that it points to.

Every field is named here, so that no change to a class can change what is written.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from rankgauge._core.ids import Ids
from rankgauge._core.rules import ANY, POSITIVE, NoRelevant, Rules, grade_text
from rankgauge._core.tallies import Tallies
from rankgauge._metrics.builtin import BUILTIN
from rankgauge._metrics.exposure import Exposure
from rankgauge._metrics.resolve import MetricDefinition
from rankgauge._score.fingerprint import Fingerprint
from rankgauge._score.notes import Note
from rankgauge._score.per_user import PerUser
from rankgauge._score.saved_hits import read_hits, write_hits

Saved = tuple[PerUser, Fingerprint, dict[str, Note]]
_FLAGS = ("float32", "by_score", "binary", "matrix_grades", "drops_own_id", "positive_scores")
_POLICIES = ("no_ranking", "no_relevant", "no_truth")
_FACTS = ("served", "n_relevant", "hit_bits", "history")


def is_custom(definition: str) -> bool:
    """What is saved has no field for this but the definition's last parameter."""
    return definition.endswith("custom=true")


class BodyWriter:
    """Makes the body: a line of JSON, and then the arrays that it points to."""

    def __init__(self) -> None:
        self.arrays: list[bytes] = []
        self.size = 0

    def body(self, per_user: PerUser, truth: int, notes: Mapping[str, Note]) -> bytes:
        tallies = per_user.tallies
        header = {
            "truth": f"{truth:016x}",
            "rules": self.rules(per_user.rules),
            "users": self.ids(per_user.users),
            "cases": None if per_user.cases is None else self.ids(per_user.cases),
            "protocol": dict(per_user.protocol),
            "metrics": [self.metric(column, per_user) for column in per_user.columns],
            "facts": {
                name: self.array(per_user.facts[name]) for name in _FACTS if name in per_user.facts
            },
            "exposures": [self.exposure(k, one) for k, one in per_user.exposures.items()],
            "inputs": dict(per_user.inputs),
            "notes": {
                code: {"count": note.count, "message": note.message, "warns": bool(note.warns)}
                for code, note in notes.items()
            },
            "tallies": {
                "counts": {code: float(count) for code, count in sorted(tallies.counts.items())},
                "examples": dict(sorted(tallies.examples.items())),
                "remarks": dict(sorted(tallies.remarks.items())),
            },
            **write_hits(per_user, self),
        }
        return b"".join([json.dumps(header, allow_nan=False).encode(), b"\n", *self.arrays])

    def array(self, array: NDArray[Any], dtype: str = "<i8") -> list[int]:
        self.arrays.append(array.astype(dtype).tobytes())
        self.size += len(array)
        return [self.size - len(array), len(array)]

    def ids(self, ids: Ids) -> dict[str, Any]:
        if ids.spans is None:
            return {"integers": self.array(ids.keys), "as_text": bool(ids.textual)}
        return {"written": list(map(str, ids.values())), "as_text": bool(ids.textual)}

    def rules(self, rules: Rules) -> dict[str, Any]:
        named = {name: getattr(rules, name) for name in ("ties", *_FLAGS, *_POLICIES)}
        return named | {"min_grade": grade_text(rules.min_grade)}

    def metric(self, column: MetricDefinition, per_user: PerUser) -> dict[str, Any]:
        values, weights = per_user.values.get(column.key), per_user.weights.get(column.key)
        return {
            "key": column.key,
            "name": column.name,
            "k": column.k,
            "definition": column.definition,
            "rules": self.rules(column.rules),
            "higher_is_better": column.higher_is_better,
            "values": None if values is None else self.array(values, "<f8"),
            "weights": None if weights is None else self.array(weights, "<f8"),
        }

    def exposure(self, k: int | None, exposure: Exposure) -> dict[str, Any]:
        return {
            "k": k,
            "items": self.ids(exposure.items),
            "counts": self.array(exposure.counts),
            "in_catalog": self.array(exposure.in_catalog),
            "users": exposure.n_users,
            "catalog_size": exposure.catalog_size,
        }


class BodyReader:
    """Reads a body. A checksum is no proof that we wrote it, so every field is checked."""

    def __init__(self, body: bytes) -> None:
        end = body.index(b"\n")
        self.header, self.data, self.at = json.loads(body[:end]), memoryview(body)[end + 1 :], 0

    def result(self) -> Saved:
        header = self.header
        users = self.ids(header["users"], distinct=False)
        cases = None if header.get("cases") is None else self.ids(header["cases"], distinct=False)
        require(cases is None or len(cases) == len(users))
        columns, values, weights = [], {}, {}
        for one in header["metrics"]:
            columns.append(column := self.column(one))
            if column.per_user:
                values[column.key] = self.array(one["values"], len(users), "<f8")
                require(not np.isinf(values[column.key]).any())
            if one["weights"] is not None:
                weights[column.key] = self.array(one["weights"], len(users), "<f8")
                require(np.isfinite(weights[column.key]).all())
        facts = {
            name: self.array(header["facts"][name], len(users))
            for name in _FACTS
            if name != "history" or name in header["facts"]
        }
        require(all(column.min(initial=0) >= 0 for column in facts.values()))
        facts["served"] = facts["served"] != 0
        exposures = {_cutoff(one["k"]): self.exposure(one) for one in header["exposures"]}
        rules = self.rules(header["rules"])
        inputs = {role: _a(str, line) for role, line in header.get("inputs", {}).items()}  # since 2
        per_user = PerUser(
            tuple(columns), rules, users, values, weights, facts, exposures, self.tallies(), inputs
        )
        protocol = {key: _a(str, text) for key, text in header.get("protocol", {}).items()}
        per_user = replace(
            per_user, cases=cases, protocol=protocol, **read_hits(header, len(users), self)
        )
        require(per_user.keys.first_repeat() is None)
        require(len(per_user.totals.means) == len(columns))
        notes = {
            code: Note(_a(int, one["count"]), _a(str, one["message"]), _a(bool, one["warns"]))
            for code, one in header["notes"].items()
        }
        return per_user, Fingerprint(int(header["truth"], 16)), notes

    def array(self, place: Any, length: int | None = None, dtype: str = "<i8") -> NDArray[Any]:
        start, count = (_a(int, number) for number in place)
        self.at += count  # arrays that overlap could expand without limit
        require(start >= 0 and count >= 0 and length in (None, count))
        require(self.at * 8 <= len(self.data))
        return np.frombuffer(self.data, dtype, count, start * 8).astype(dtype[1:])

    def ids(self, one: Any, distinct: bool = True) -> Ids:
        if "integers" in one:
            ids = Ids.of_array(self.array(one["integers"]))
        else:
            ids = Ids.of_objects([_a(str, text) for text in one["written"]])
        ids = replace(ids, textual=_a(bool, one["as_text"]))
        require(not distinct or ids.first_repeat() is None)
        return ids

    def rules(self, one: Any) -> Rules:
        require(all(one[name] in get_args(NoRelevant) for name in _POLICIES))
        grade = _a(str, one["min_grade"])
        return Rules(
            ties=_a(str, one["ties"]),
            min_grade={"positive": POSITIVE, "any": ANY}.get(grade) or float(grade),
            **{name: _a(bool, one.get(name, False)) for name in _FLAGS},
            **{name: one[name] for name in _POLICIES},
        )

    def column(self, one: Any) -> MetricDefinition:
        per_user = one["values"] is not None
        require(per_user or not BUILTIN[one["name"]].needs.per_user)
        return MetricDefinition(
            key=_a(str, one["key"]),
            name=_a(str, one["name"]),
            k=_cutoff(one["k"]),
            definition=_a(str, one["definition"]),
            rules=self.rules(one["rules"]),
            higher_is_better=_a(bool, one["higher_is_better"]),
            per_user=per_user,
            custom=is_custom(one["definition"]),
        )

    def exposure(self, one: Any) -> Exposure:
        items = self.ids(one["items"])
        counts = self.array(one["counts"], len(items))
        known = self.array(one["in_catalog"], len(items)) != 0
        size = _a(int, one["catalog_size"])
        require(counts.min(initial=1) > 0 and known.sum() <= size < 2**31)
        return Exposure(items, counts, known, _a(int, one["users"]), size)

    def tallies(self) -> Tallies:
        saved = self.header["tallies"]
        return Tallies(
            {code: _a(float, count) for code, count in saved["counts"].items()},
            {
                code: tuple(x if isinstance(x, int) else _a(str, x) for x in ids)
                for code, ids in saved["examples"].items()
            },
            {code: tuple(_a(str, x) for x in texts) for code, texts in saved["remarks"].items()},
        )


def _a(kind: type, value: Any) -> Any:
    require(type(value) is kind)
    return value


def _cutoff(k: Any) -> int | None:
    require(k is None or _a(int, k) > 0)
    return None if k is None else int(k)


def require(holds: Any) -> None:
    if not holds:
        raise ValueError
