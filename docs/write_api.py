"""Write api.md from the docstrings. Run it with `make docs`.

The source is read and not imported, so neither PySpark nor PyTorch is needed.
"""

import re
from pathlib import Path

import griffe

PAGE = Path(__file__).with_name("api.md")
HEAD = """\
# Python API

<!-- `make docs` writes this page from the docstrings. -->

Only what is on this page is public. A class shown without arguments is returned to you, and not made
by hand. `help()` adds examples.
"""
NOT_EXPORTED = ["_api.batches.meter.Meter", "_metrics.view.View"]  # but handed to users
# Of these classes, custom metrics may rely on the named members alone.
PARTLY_PUBLIC = {
    "Batch": ["hits", "judged", "shown", "ideal", "n_relevant", "n_listed"],
    "View": ["rank", "grade", "items", "top", "where", "sum"],
}
# These are returned and never made by hand, so their constructors are not public.
RETURNED = {"Accumulator", "Comparison", "Difference", "Explanation", "Interval", "Note", "Result"}
RETURNED |= {"Meter", "SparkResult", "Split", "Table", *PARTLY_PUBLIC}
STARS = {"variadic positional": "*", "variadic keyword": "**"}


def resolved(one):
    return one.final_target if one.is_alias else one


def signature(function):
    """The call as a user writes it: no types, and no `self`."""
    parameters = [one for one in function.parameters if one.name not in ("self", "cls")]
    kinds = [one.kind.value for one in parameters]
    parts = []
    for at, (one, kind) in enumerate(zip(parameters, kinds, strict=True)):
        if kind == "keyword-only" and not {kind, "variadic positional"} & {*kinds[:at]}:
            parts.append("*")
        default = "" if one.default is None or kind in STARS else f"={one.default}"
        parts.append(STARS.get(kind, "") + one.name + default)
        if kind == "positional-only" and kind not in kinds[at + 1 :]:
            parts.append("/")
    return f"{function.name}({', '.join(parts)})"


def paragraphs(one):
    """A docstring without its examples, and with its list of options as a table."""
    for paragraph in (one.docstring.value if one.docstring else "").split("\n\n"):
        if paragraph.startswith("Options:"):
            options = re.findall(r"^    (\w.*?): (.*(?:\n {8}.*)*)", paragraph, re.M)
            rows = [f"| `{name}` | {' '.join(text.split())} |" for name, text in options]
            yield "#### Options"
            yield "\n".join(["| Option | Meaning |", "|---|---|", *rows])
        elif paragraph and not paragraph.startswith(">>>"):
            yield paragraph


def members(kind):
    """A list of the public members, in which fields without a docstring are only named."""
    names = PARTLY_PUBLIC.get(kind.name) or [name for name in kind.all_members if name[0] != "_"]
    fields, shared = [], []
    for name in names:
        member = resolved(kind.all_members[name])
        is_called = member.is_function and not any(
            "property" in str(one.value) or "lazy" in str(one.value) for one in member.decorators
        )
        if kind.name == "SparkResult" and name not in kind.members:
            shared.append(f"`{name}`")
        elif text := " ".join(" ".join(paragraphs(member)).split()):
            yield f"- `{signature(member) if is_called else name}`: {text}"
        elif kind.name in RETURNED or kind.name == "File":
            fields.append(f"`{name}`")
    if shared:
        yield f"- As in `Result`: {', '.join(shared)}."
    if fields:
        yield f"- Fields: {', '.join(fields)}."


def entry(one, prefix=""):
    # `split` and `Split` would otherwise share an anchor.
    yield f"### {'class ' * one.is_class}`{prefix}{one.name}`"
    if one.is_function or (one.is_class and one.name not in RETURNED and one.parameters):
        yield f"`{signature(one)}`"
    yield from paragraphs(one)
    if one.is_class and (lines := list(members(one))):
        yield "\n".join(lines)


def exported(module):
    found = [resolved(module[str(name)]) for name in module.exports]
    return sorted(found, key=lambda one: (one.name != "evaluate", one.name.lower()))


def page():
    source = Path(__file__).parents[1] / "src"
    package = griffe.load("rankgauge", search_paths=[source], allow_inspection=False)
    public = [*exported(package), *(package[path] for path in NOT_EXPORTED)]
    errors = [one for one in public if one.name.endswith(("Error", "Warning"))]
    sections = [
        ("Functions", "", [one for one in public if one.is_function]),
        ("Classes", "", [one for one in public if one.is_class and one not in errors]),
        ("Errors and constants", "", errors + [one for one in public if one.is_attribute]),
        ("Spark", "spark.", exported(package["spark"])),
        ("PyTorch", "torch.", exported(package["torch"])),
    ]
    parts = [HEAD.strip()]
    for title, prefix, entries in sections:
        parts += [f"## {title}", *(part for one in entries for part in entry(one, prefix))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
