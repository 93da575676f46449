"""Write the reference in metrics.md from the metrics themselves. Run it with `make docs`."""

from pathlib import Path

from rankgauge._metrics.builtin import BUILTIN
from rankgauge._metrics.reference import entry

PAGE = Path(__file__).with_name("metrics.md")
MARK = "<!-- Below this line, the page is written by `make docs`. -->\n"


def page():
    parts = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK]
    for name, metric in BUILTIN.items():
        summary, formula, facts = entry(metric)
        lines = "".join(f"- {label}: {fact}\n" for label, fact in facts.items())
        parts.append(f"### {name}\n\n{summary}\n\n{formula}\n\n{lines}")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
