"""The errors and the warning that rankgauge raises, and the wording that they share."""

from collections.abc import Iterable
from numbers import Integral

CASE_MARK = "\x1f"  # joins the ids of a user and a case


class Error(Exception):
    """The base of every error that rankgauge raises on purpose."""


class InputError(Error, ValueError):
    """The data cannot be scored as it is. The message names the place and the fix."""


class ConfigError(Error, ValueError):
    """The request is wrong: a metric, an option, or a combination of them."""


class DataWarning(UserWarning):
    """The data was scored, but holds something that makes the result easy to misread."""


def quoted(value: object, limit: int = 60) -> str:
    """Show a user's value in a message: text in quotes, cut short, control codes escaped."""
    if isinstance(value, str) and value.count(CASE_MARK) == 1:
        user, case = (quoted(part, limit) for part in value.split(CASE_MARK))
        return f"{user}, case {case}"
    text = value if isinstance(value, str) else repr(value)
    shown = printable(text[:limit]) + ("..." if len(text) > limit else "")
    return f'"{shown}"' if isinstance(value, str) else shown


def printable(text: str) -> str:
    """Write out the characters that a terminal would obey or hide."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def counted(count: int, noun: str) -> str:
    """Write "1 user" or "2,376 users"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(word: object, choices: Iterable[str]) -> str:
    """Name the choice that was probably meant, or else all of them."""
    from difflib import get_close_matches

    names = list(choices)
    close = get_close_matches(str(word).lower(), names, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(names)}."


def missing_extra(purpose: str, extra: str) -> ConfigError:
    """The error for an optional dependency that is not installed."""
    return ConfigError(
        f'{purpose} needs the "{extra}" extra: pip install "rankgauge[{extra}]", '
        f'or pip install ".[{extra}]" in a checkout.'
    )


def whole_number(value: object, name: str, least: int) -> int:
    """Check an argument that counts something."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ConfigError(f"{name} is {quoted(value)}, and must be a whole number from {least} up.")
    return int(value)
