"""Write the reference in metrics.md from the metrics themselves. Run it with `make docs`."""

import re
from pathlib import Path

from rankgauge._metrics.builtin import BUILTIN
from rankgauge._metrics.reference import entry

PAGE = Path(__file__).with_name("metrics.md")
MARK = "<!-- Below this line, the page is written by `make docs`. -->\n"
LISTED_ABOVE = re.compile(r"\b((?:over|ideal|gain|discount|mean)=\S+) \(.*?\)")
# What holds for most metrics is said once, above the mark.
REMARKS = {
    ("Better", "lower"): "Lower is better.",
    ("Per user", "no"): "No value per user.",
    ("Averages ties", "no"): 'No `ties="average"`.',
}


def page():
    parts = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK]
    for name, metric in BUILTIN.items():
        summary, formula, facts = entry(metric)
        parameters = facts.get("Parameters", "")
        parameters = re.sub(r"(\w+=[^\s,]+)", r"`\1`", LISTED_ABOVE.sub(r"\1", parameters))
        remarks = [
            f"Takes {parameters}." if parameters else "",
            f"Needs {re.sub(r' [(]--.*?[)]', '', facts['Needs'])}." if "Needs" in facts else "",
            *(REMARKS.get(fact, "") for fact in facts.items()),
            f"Source: {facts['Source']}",
        ]
        parts.append(f"### {name}\n\n{summary} {formula}\n\n{' '.join(filter(None, remarks))}\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
