"""Run one case in this process, and record each row as soon as it is known."""

import cProfile
import json
import pstats
import sys
import warnings
from pkgutil import resolve_name

import rankgauge as rg
from benchmarks import machine, report
from benchmarks.cases import CASES
from benchmarks.race import ROUNDS, Unavailable


def run_both(race):
    race.run()
    return report.row(race)


def run_ours(race):
    for _ in range(ROUNDS):
        race.ours.run_again()
    return {"input": race.title, "ours": report.cost(race.ours, race.rows and race.rows[0])}


def profile_ours(race):
    job = race.ours.local_job()
    job()  # imports and caches are not what a profile is for
    with cProfile.Profile() as profile:
        job()
    print(f"\n{race.title}")
    pstats.Stats(profile).strip_dirs().sort_stats("tottime").print_stats(20)
    return {"profiled": race.title}


def main(name, scale, mode, path):
    run = {"race": run_both, "ours": run_ours, "profile": profile_ours}[mode]
    warnings.simplefilter("ignore", rg.DataWarning)  # some inputs are awkward on purpose
    with open(path, "a", buffering=1) as records:
        print(json.dumps({"versions": machine.versions()}), file=records)
        try:
            for race in resolve_name(f"benchmarks.cases.{CASES[name].function}")(float(scale)):
                print(json.dumps({"row": run(race)}), file=records)
        except Unavailable as reason:
            print(json.dumps({"unavailable": str(reason)}), file=records)


if __name__ == "__main__":
    main(*sys.argv[1:])
