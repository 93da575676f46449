"""What the report of one result needs."""

from typing import TYPE_CHECKING, Any

from rankgauge._core.errors import InputError
from rankgauge._score.notes import NO_USERS, worth_saying
from rankgauge._show.report import sections
from rankgauge._show.report.sections import Report

if TYPE_CHECKING:
    from rankgauge._api.result import Result


def result_report(result: "Result", by: Any, name: str, ids: bool) -> Report:
    per_user = result._per_user
    if not len(per_user.users):
        raise InputError(NO_USERS.message)
    by = "history" if by is None and "history" in per_user.facts else by
    notes, segments = worth_saying(result.notes), result._segments(by)
    return sections.result_report(
        result._means(name), result._users_line, notes, segments, per_user
    )
