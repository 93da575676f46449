"""Rankings in TREC files, from Python and from the command line."""

import compileall
import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from benchmarks import peers
from benchmarks.data import METRICS, cached, evaluation, real, scaled, workload
from benchmarks.race import Costs, Faster, Race, Side


def trec(scale):
    run, qrels = trec_files(scale)
    ours, theirs = Side(evaluation(run, qrels)), Side(lambda: parse_and_score(run, qrels))
    yield Race("TREC files, lists of 1,000", ours, "pytrec_eval", theirs, Faster(10, 25))


def real_run(scale):
    from pytrec_eval import parse_qrel, parse_run

    paths = real("trec-dl-2019", "dl19.bm25.run"), real("trec-dl-2019", "qrels.dl19-passage.txt")
    ours, theirs = Side(evaluation(*paths)), Side(lambda: parse_and_score(*paths))
    yield Race("a TREC DL 2019 run, files", ours, "pytrec_eval", theirs, Faster(1.5, 3))

    with paths[0].open() as run_lines, paths[1].open() as qrel_lines:
        dicts = parse_run(run_lines), parse_qrel(qrel_lines)
    ours, theirs = Side(evaluation(*dicts)), Side(lambda: peers.pytrec_eval_means(*dicts))
    yield Race("a TREC DL 2019 run, dicts", ours, "pytrec_eval", theirs, Faster(1, 2))


def command(scale):
    run = real("trec-dl-2019", "dl19.bm25.run")
    qrels = real("trec-dl-2019", "qrels.dl19-passage.txt")
    line = [Path(sys.executable).with_name("rankgauge"), "evaluate", run, "--truth", qrels]
    line += ["--format", "json", *(word for metric in METRICS for word in ("-m", metric))]

    # As pip leaves them for users. Without bytecode, importing Polars is several times slower.
    for name in ("numpy", "polars", "click", "rankgauge"):
        compileall.compile_dir(Path(find_spec(name).origin).parent, quiet=2)

    def ours():
        return json.loads(subprocess.run(line, check=True, capture_output=True).stdout)["metrics"]

    def imports():
        subprocess.run([sys.executable, "-c", "import numpy, polars"], check=True)
        return {}

    yield Race(
        "the command on a TREC DL 2019 run",
        Side(ours),
        "importing NumPy and Polars",
        Side(imports),
        Costs(1, 0.5),
        expected=lambda: parse_and_score(run, qrels),
    )


def parse_and_score(run, qrels):
    from pytrec_eval import parse_qrel, parse_run

    with open(run) as run_lines, open(qrels) as qrel_lines:
        return peers.pytrec_eval_means(parse_run(run_lines), parse_qrel(qrel_lines))


def trec_files(scale):
    work = workload(scale, users=3_000, length=1_000, catalog=8_000_000)

    def write_run(path):
        with path.open("w") as file:
            for user, row in enumerate(zip(work.ranked, work.scores(), strict=True)):
                for rank, (item, score) in enumerate(zip(*row, strict=True), 1):
                    file.write(f"q{user} Q0 D{item} {rank} {score:.6f} synthetic\n")

    def write_qrels(path):
        with path.open("w") as file:
            for user, items in enumerate(work.truth_lists()):
                file.writelines(f"q{user} 0 D{item} {1 + item % 3}\n" for item in items)

    users = scaled(3_000, scale)
    return cached(f"{users}.run", write_run), cached(f"{users}.qrels", write_qrels)
