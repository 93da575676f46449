"""A run and its qrels, scored as trec_eval scores them, and written as it writes them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rankgauge._api.options import checked
from rankgauge._cli.trec_eval.measures import Line
from rankgauge._core.errors import ConfigError, InputError, counted, printable, quoted
from rankgauge._core.ids import Ids, Lookup
from rankgauge._core.lists import Lists
from rankgauge._core.tallies import Tallies
from rankgauge._core.threads import Workers
from rankgauge._core.types import Floats
from rankgauge._match.lists import look_up, match
from rankgauge._match.plan import Plan, make_plan
from rankgauge._match.runs import held_run, in_order, top_of
from rankgauge._match.truth import no_user_in_common
from rankgauge._metrics.batch import Batch
from rankgauge._metrics.grammar import parse
from rankgauge._metrics.metric import Share, ratio
from rankgauge._metrics.resolve import resolve
from rankgauge._read.context import ReadContext
from rankgauge._read.files import stream
from rankgauge._read.files.file import File
from rankgauge._read.files.formats import format_of, read_parts
from rankgauge._read.files.source import Source
from rankgauge._read.files.text.reader import open_delimited
from rankgauge._read.tables.columns import SWAPPED
from rankgauge._score.notes import write_notes
from rankgauge._show.trec import trec_line

_OTHER_WAY = "For other tables, use rankgauge evaluate with --like trec_eval --format trec."


class Flags(NamedTuple):
    complete: bool
    level: int
    longest: int | None
    judged_only: bool


class Outcome(NamedTuple):
    queries: list[str]
    each: list[tuple[str, list[str]]]  # a line's name, and what it says for each query
    summary: list[tuple[str, str]]
    warnings: list[str]


def scored(qrels: str, run: str, lines: Sequence[Line], flags: Flags) -> Outcome:
    if qrels == run == "-":
        raise ConfigError('Only one input can be standard input ("-").')
    options = checked({"like": "trec_eval", "min_grade": flags.level})
    plan = _plan(qrels, options)
    # trec_eval takes the queries in this order, which also settles the last bit of each sum.
    names = [str(query) for query in plan.truth.users.ids.values()]
    order = sorted(range(len(names)), key=lambda at: names[at].encode(errors="surrogatepass"))
    queries = plan.truth.users.ids[np.array(order, np.int64)]

    lists, source = _read_run(run, options)
    lists, warnings = _of_queries(lists, queries, source.name, printable(qrels), flags.complete)
    if flags.longest is not None:
        lists = top_of(in_order(lists), flags.longest)
    scoring = _Scoring(replace(lists, ranks=None), plan, options, flags)
    _refuse_repeats(scoring.tallies, source.name, printable(qrels))

    each, summary = [], []
    for line in lines:
        if line.kind == "relstring":
            each.append((line.name, scoring.relstrings(line.depth)))
        elif line.kind in ("runid", "num_q"):
            summary.append((line.name, _tag(source) if line.kind == "runid" else str(len(queries))))
        else:
            values, form = scoring.values(line), ".0f" if line.kind == "sum" else "6.4f"
            if line.kind != "geometric":
                each.append((line.name, [format(value, form) for value in values.tolist()]))
            total = _summary(line, values)
            if line.name == "num_rel" and flags.complete and scoring.n_from_one() != total:
                warnings.append(
                    f"With -c, trec_eval 10.0 counts num_rel for all from grade 1, whatever -l says, "
                    f"and so does this. From grade {flags.level} it is {total:.0f}."
                )
                total = scoring.n_from_one()
            summary.append((line.name, format(total, form)))
    return Outcome([names[at] for at in order], each, summary, warnings + scoring.warnings())


def text_of(outcome: Outcome, each: bool, summary: bool) -> str:
    lines = [
        trec_line(name, query, texts[at])
        for at, query in enumerate(outcome.queries if each else ())
        for name, texts in outcome.each
    ]
    lines += [trec_line(name, "all", text) for name, text in outcome.summary if summary]
    return "".join(lines)


class _Scoring:
    def __init__(self, lists: Lists, plan: Plan, options: dict[str, Any], flags: Flags) -> None:
        self._plan, self._options, self._flags = plan, options, flags
        self._matched = match(lists, look_up(lists.users, plan))
        self._truth = plan.graded(self._matched.users.truth, plan.rules)
        self._batch = cache(self._make_batch)
        self.tallies = self._matched.users.tallies

    def values(self, line: Line) -> Floats:
        return line.join(*(self._values(metric, line) for metric in line.metrics))

    def _values(self, metric: str, line: Line) -> Floats:
        one = resolve(parse(metric), self._options)
        batch = self._batch(one.min_grade, *line.gains.items())
        value = one.metric.formula(batch, one.k, **one.parameters)
        values: Floats = ratio(*value) if isinstance(value, Share) else value
        if one.metric.name == "rndcg":  # alone among the graded ones, it heeds -l this far
            values = values * (self._batch(self._flags.level).n_relevant > 0)
        return values

    def relstrings(self, depth: int) -> list[str]:
        batch = self._batch(self._flags.level)
        marks = [["-"] * n for n in np.minimum(batch.n_listed, depth).tolist()]
        found = batch.found.at(batch.found.rank <= depth)
        grades = self._grades()[found.entry].astype(np.int64).tolist()
        for user, rank, grade in zip(found.user.tolist(), found.rank.tolist(), grades, strict=True):
            marks[user][rank - 1] = "." if grade < 0 else ">" if grade > 9 else str(grade)
        return [f"'{''.join(row)}'" for row in marks]

    def n_from_one(self) -> int:
        return int(np.count_nonzero(self._grades() >= 1))

    def warnings(self) -> list[str]:
        """Of our notes, those that say that the files may not be what they should."""
        plan = self._plan
        tallies = Tallies.merge([self.tallies, plan.truth.remarks, plan.remarks])
        notes = write_notes(tallies, plan.rules, (), {}, {})
        return [printable(x.message) for code, x in notes.items() if x.warns or code == "assumed"]

    def _grades(self) -> Floats:
        return np.ones(len(self._truth.items)) if self._truth.values is None else self._truth.values

    def _make_batch(self, min_grade: float, *gains: tuple[int, float]) -> Batch:
        matched, order, truth = self._matched, self._plan.rules.order, self._truth
        for grade, gain in gains:
            values = self._grades() if truth.values is None else truth.values
            truth = replace(truth, values=np.where(self._grades() == grade, gain, values))
        batch = Batch(
            matched.found(order),
            truth,
            matched.n_listed,
            lambda: matched.shown(order),
            min_grade,
            False,
            self._plan.item_facts,
            None,
        )
        return batch.judged_only() if self._flags.judged_only else batch


def _summary(line: Line, values: Floats) -> float:
    total = float(np.cumsum(values)[-1])
    if line.kind == "sum":
        return total
    return math.exp(total / len(values)) if line.kind == "geometric" else total / len(values)


def _plan(qrels: str, options: dict[str, Any]) -> Plan:
    try:
        plan = make_plan(File(qrels, format="trec"), (), options, "QRELS")
    except InputError as error:
        if SWAPPED not in str(error):
            raise
        # The reader's own advice names a flag that this command lacks.
        raise InputError(
            f"{printable(qrels)} looks like a run. The qrels come first, and then the run."
        ) from None
    if not len(plan.truth.users):
        raise InputError(f"There are no queries: {printable(qrels)} is empty.")
    return plan


def _read_run(path: str, options: dict[str, Any]) -> tuple[Lists, Source]:
    source, *more = read_parts(File(path), lambda source: source)
    if more:
        raise InputError(f"{printable(path)} is {len(more) + 1:,} files. Give one run.")
    with Workers(None) as workers:
        context = ReadContext.of("rankings", "RUN", options, workers=workers, file=source.name)
        table = None if format_of(source, None) else open_delimited(source, context, "trec")
        if table is None or not table.shape.by_score:
            raise InputError(
                f"{source.name} is not a TREC run, whose lines are: query, Q0, document, rank, "
                f"score, tag. {_OTHER_WAY}"
            )
        return held_run(table, context), source


def _of_queries(
    lists: Lists, queries: Ids, run: str, qrels: str, complete: bool
) -> tuple[Lists, list[str]]:
    """Return the list of each judged query, and a warning if some have none."""
    rows = Lookup(lists.users).find(queries)
    missing = queries[rows < 0]
    if len(missing) == len(queries):
        raise no_user_in_common(run, lists.users, qrels, queries)
    share = f"{len(missing):,} of the {len(queries):,} queries"
    lack = f"{run} lacks {share} of {qrels}: {missing.sample()}."
    if len(missing) and not complete:
        raise InputError(
            f"{lack} With -c they score 0. To leave them out, as trec_eval 9 did, use rankgauge "
            "evaluate with --like trec_eval --no-ranking skip --format trec."
        )
    return lists.take(rows, queries), [f"{lack} They score 0."] * bool(len(missing))


def _refuse_repeats(tallies: Tallies, run: str, qrels: str) -> None:
    for code, name in ("repeated_truth", qrels), ("repeated_item", run):
        if n := tallies[code]:
            query, document = map(quoted, tallies.examples[code])
            raise InputError(
                f"{name} has the document {document} more than once for the query {query} "
                f"({counted(n, 'repeat')} in all), which trec_eval refuses. Remove the repeats, or "
                "use rankgauge evaluate, which counts a document once."
            )


def _tag(source: Source) -> str:
    """Return the tag of a run's last line. A run without tags goes by its file's name."""
    last: list[bytes] = []
    for block in stream.blocks(source, stream.BLOCK_BYTES):
        while block:
            block, _, line = block.rpartition(b"\n")
            if line.strip() and not line.lstrip().startswith(b"#"):
                last = line.split()
                break
    return last[5].decode() if len(last) > 5 else source.name
