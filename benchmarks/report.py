"""Finished races as plain rows, and those as a table."""

from tabulate import tabulate


def row(race):
    ratio, target = race.ratio(), race.target
    our_rows, other_rows = race.rows or (None, None)
    return {
        "input": race.title,
        "ours": cost(race.ours, our_rows),
        "beside": race.against,
        "its cost": cost(race.other, other_rows),
        "ratio": f"{ratio:.2f}x {_meaning(race)}",
        "floor": _verdict(target, ratio, target.floor),
        "goal": _verdict(target, ratio, target.goal),
    }


def cost(side, rows=None):
    seconds = side.seconds
    parts = [f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"]
    if rows:
        parts.append(f"{seconds / rows * 1e9:.1f} ns/row")
    if side.peak:
        parts.append(f"{side.peak / 2**20:,.0f} MiB")
    return ", ".join(parts)


def table(rows):
    return tabulate(rows, headers="keys", tablefmt="github", disable_numparse=True)


def _meaning(race):
    if race.by_memory:
        return "the memory"
    if race.target.sign == ">=":
        return "as fast"
    return "per row" if race.rows else "the time"


def _verdict(target, ratio, bound):
    if bound is None:
        return ""
    return f"{target.sign} {bound:g}: {'met' if target.reaches(ratio, bound) else 'MISSED'}"
