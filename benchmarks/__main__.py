"""Measure rankgauge beside other tools, each case in a process of its own.

The exit code is 1 if a case fails or its values disagree. A missed floor is only printed,
since it depends on the machine.

To work on our side of a case:

    python -m benchmarks array --ours       our time alone
    python -m benchmarks array --profile    where it goes, by cProfile
    py-spy record --native --subprocesses -- python -m benchmarks array --ours

PYTHONPATH=src measures the checkout as it stands, without installing it again.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import machine, report
from benchmarks.cases import CASES


def main():
    request = parse_arguments()
    rows, versions, failed, left_out = [], {}, [], []
    for name in request.cases or CASES:
        start = time.monotonic()
        succeeded, records = run_case(name, request)
        print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
        for record in records:
            if "row" in record:
                rows.append(record["row"])
            elif "versions" in record:
                versions[CASES[name].environment] = record["versions"]
            else:
                left_out.append(f"Not run: {name} {record['unavailable']}")
        if not succeeded:
            failed.append(name)

    lines = [report.table(rows), "", machine.hardware()]
    lines += [f"{environment}: {text}" for environment, text in versions.items()]
    if request.scale != 1:
        lines.append(f"Run at {request.scale:g} of the full size, where the floors do not apply.")
    lines += left_out + [f"FAILED: {name}" for name in failed]
    print("\n".join(lines))
    return 1 if failed else 0


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="cases:\n" + "\n".join(f"  {name:16}{case.about}" for name, case in CASES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help="default: all of them")
    parser.add_argument("--scale", type=float, default=1.0, help="share of the users, as 0.02")
    modes = parser.add_mutually_exclusive_group()
    for mode, text in (("ours", "time our side alone"), ("profile", "profile our side")):
        modes.add_argument(f"--{mode}", dest="mode", action="store_const", const=mode, help=text)
    parser.set_defaults(mode="race")
    request = parser.parse_args()
    if unknown := [name for name in request.cases if name not in CASES]:
        parser.error(f"no case is called {unknown[0]}; choose from {', '.join(CASES)}")
    if not request.scale > 0:
        parser.error("--scale must be above 0")
    return request


def run_case(name, request):
    """Return whether the case ran to its end, and what it recorded until then."""
    python = machine.ROOT / CASES[name].environment / "bin" / "python"
    if not python.exists():
        return False, [{"unavailable": f"needs {CASES[name].environment}: run `make bench`"}]
    with tempfile.TemporaryDirectory() as folder:
        records = Path(folder, "records.jsonl")
        records.touch()
        worker = subprocess.run(
            [python, "-m", "benchmarks.worker", name, str(request.scale), request.mode, records],
            cwd=machine.ROOT,
            env=os.environ | machine.one_thread(),
            check=False,
        )
        return worker.returncode == 0, list(map(json.loads, records.read_text().splitlines()))


if __name__ == "__main__":
    sys.exit(main())
