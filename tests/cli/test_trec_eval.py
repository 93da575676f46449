"""`--format trec` against trec_eval's own expected output, line for line."""

import pytest
from command import rankgauge
from support import real

CUTOFFS = "5,10,15,20,30,100,200,500,1000"
MEASURES = [
    *["num_rel_ret", "map", "Rprec", "bpref", "recip_rank", "ndcg", "success.1,5,10"],
    *["set_P", "set_recall", "set_F", "rbp"],
    *["num_ret", "num_rel", "num_nonrel_judged_ret", "gm_map", "gm_bpref", "infAP", "utility"],
    *["binG", "G", "ndcg_rel", "Rndcg", "set_relative_P", "set_map", "rbp_resid", "unj.5,10,20"],
    "Rprec_mult.0.2,2",
    *(f"{name}.{CUTOFFS}" for name in ("P", "recall", "ndcg_cut", "map_cut", "relative_P")),
]


def lines_of(text):
    return {tuple(line.split("\t")[:2]): line for line in text.splitlines()}


def compare(name, qrels, run, *flags, measures=MEASURES):
    theirs = lines_of(real("trec_eval", name).read_text())
    ran = rankgauge(
        *("evaluate", run, "--truth", real("trec_eval", qrels), "--like", "trec_eval"),
        *("--format", "trec", "--per-user", "-", *flags),
        *(f"--metric={measure}" for measure in measures),
    )
    ours = lines_of(ran.out)
    shared = theirs.keys() & ours.keys()
    assert {key: ours[key] for key in shared} == {key: theirs[key] for key in shared}
    return len(shared)


@pytest.mark.parametrize(
    ("name", "qrels", "run", "flags", "lines"),
    [
        ("out.test", "qrels.test", "results.test", [], 18),
        ("out.test", "qrels.test.with-comments", "results.test", [], 18),
        ("out.test.a", "qrels.test", "results.test", [], 78),
        ("out.test.aq", "qrels.test", "results.test", [], 303),
        ("out.test.aqc", "qrels.test", "results.trunc", [], 303),
        ("out.test.aql", "qrels.rel_level", "results.test", ["--min-grade", 2], 303),
        ("out.comment.test", "qrels.comment.test", "results.comment.test", [], 18),
        ("v9.0.8/out.test.aq", "qrels.test", "results.test", [], 283),
        ("v9.0.8/out.test.aql", "qrels.rel_level", "results.test", ["--min-grade", 2], 283),
    ],
)
def test_expected_output(name, qrels, run, flags, lines):
    assert compare(name, qrels, real("trec_eval", run), *flags) == lines


def test_expected_output_for_the_top_100(tmp_path):
    by_query = {}
    for line in real("trec_eval", "results.trunc").read_text().splitlines():
        by_query.setdefault(line.split()[0], []).append(line.split()[:6])
    with (run := tmp_path / "top.run").open("w") as stream:
        for rows in by_query.values():
            for row in sorted(rows, key=lambda row: (float(row[4]), row[2]), reverse=True)[:100]:
                print(*row, file=stream)
    assert compare("out.test.aqcM", "qrels.test", run) == 303
