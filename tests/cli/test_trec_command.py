"""rankgauge trec-eval against trec_eval's own expected output, and on the files that it refuses."""

import gzip
import math
import subprocess
import sys

import pytest
from command import rankgauge
from support import real

RUN = "q Q0 a 1 3 mine\nq Q0 new 2 2.5 mine\nq Q0 b 3 2 mine\nq Q0 c 4 1 mine\n"
QRELS = "q 0 a 1\nq 0 b 0\nq 0 c 2\n"


@pytest.mark.parametrize(
    ("name", "flags", "qrels", "run"),
    [
        ("out.test", "", "qrels.test", "results.test"),
        ("out.test", "", "qrels.test.with-comments", "results.test"),
        ("out.comment.test", "", "qrels.comment.test", "results.comment.test"),
        ("out.test.a", "-m all_trec", "qrels.test", "results.test"),
        ("out.test.aq", "-m all_trec -q", "qrels.test", "results.test"),
        ("out.test.aqc", "-m all_trec -qc", "qrels.test", "results.trunc"),
        ("out.test.aqcM", "-m all_trec -q -c -M100", "qrels.test", "results.trunc"),
        ("out.test.aql", "-m all_trec -mrelstring.20 -q -l2", "qrels.rel_level", "results.test"),
    ],
)
def test_its_expected_output_byte_for_byte(name, flags, qrels, run):
    ran = rankgauge("trec-eval", *flags.split(), real("trec_eval", qrels), real("trec_eval", run))
    assert (ran.code, ran.out) == (0, real("trec_eval", name).read_text())
    assert ran.err == "" or "lacks 1 of the 3 queries" in ran.err


@pytest.fixture
def trec_eval(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def ran(flags, run=RUN, qrels=QRELS):
        (tmp_path / "run").write_text(run)
        (tmp_path / "qrels").write_text(qrels)
        return rankgauge("trec-eval", *flags.split(), "qrels", "run")

    return ran


def said(ran):
    assert ran.code == 0, ran.err
    return " | ".join(" ".join(line.split()) for line in ran.out.splitlines())


@pytest.mark.parametrize(
    ("flags", "lines"),
    [
        (
            "-m P.2,1 -m map -m runid",
            "runid all mine | map all 0.7500 | P_1 all 1.0000 | P_2 all 0.5000",
        ),
        ("-J -m map -m num_ret", "num_ret all 3 | map all 0.8333"),
        ("-J -M 3 -m map -m num_ret", "num_ret all 2 | map all 0.5000"),
        ("-M0 -m num_ret", "num_ret all 0"),
        ("-l 2 -m recip_rank", "recip_rank all 0.2500"),
        ("-l 3 -m map -m ndcg_cut.1", "map all 0.0000 | ndcg_cut_1 all 0.5000"),
        ("-l 0 -m num_rel", "num_rel all 3"),
        ("-qn -m relstring -m gm_map -m num_q", "relstring q '1-02'"),
        ("-n", ""),
        ("-m set_F.0.5", "set_F_0.5 all 0.6000"),
        ("-m rbp.p=0.5", "rbp_p=0.5 all 0.3125"),
        ("-m rbp_resid.p=0.5", "rbp_resid_p=0.5 all 0.3125"),
        ("-m 11pt_avg.0.5,1", "11pt_avg_0.5,1 all 0.7500"),
        ("-N 10 -m utility.3,-1,0,0.5", "utility_3,-1,0,0.5 all 7.0000"),
        ("-m ndcg.1=0,2=5", f"ndcg_1=0,2=5 all {1 / math.log2(5):.4f}"),
        ("--measure=success.1 -R qrels -T trec_results", "success_1 all 1.0000"),
    ],
)
def test_flags_and_parameters(trec_eval, flags, lines):
    ran = trec_eval(flags)
    assert (said(ran), ran.err) == (lines, "")


def test_queries_come_in_the_order_of_their_bytes(trec_eval):
    queries = ["b", "9", "10", "007", "B"]
    run, qrels = ("".join(text.replace("q ", f"{q} ") for q in queries) for text in (RUN, QRELS))
    ran = trec_eval("-qn -m map", run + "unjudged Q0 a 1 1 mine\n" * 2, qrels)
    assert [line.split()[1] for line in ran.out.splitlines()] == sorted(queries)


def test_it_goes_by_score_and_then_by_id(trec_eval):
    run = "q Q0 a 1 1 x\nq Q0 c 2 1 x\nq Q0 b 3 7 x\n"
    ran = trec_eval("-q -M2 -m relstring", run)
    assert (said(ran), ran.err) == ("relstring q '02'", "")


def test_set_f_rounds_a_half_as_trec_eval_does(trec_eval):
    """22 hits of 100 listed and 28 relevant make 0.34375, for which trec_eval 9.0.8 printed this."""
    run = "".join(f"q Q0 d{n} {n} {-n} x\n" for n in range(100))
    qrels = "".join(f"q 0 d{n} 1\n" for n in range(78, 106))
    assert said(trec_eval("-m set_F", run, qrels)) == "set_F all 0.3437"


def test_the_second_column_means_nothing(trec_eval):
    qrels = "other 1 a 1\n" + QRELS
    assert said(trec_eval("-c -m num_rel", qrels=qrels)) == "num_rel all 3"


@pytest.mark.parametrize(
    ("flags", "files", "words"),
    [
        ("-m prefs_simp", {}, 'lacks the measure "prefs_simp"'),
        ("-m yaap", {}, 'lacks the measure "yaap"'),
        ("-m bperf", {}, "Did you mean bpref?"),
        ("-m all", {}, "Did you mean all_trec?"),
        ("-m ndcg_cut_10", {}, "Did you mean ndcg_cut.10?"),
        ("-m ndcg.10", {}, "ask for ndcg_cut.10"),
        ("-m recip_rank.10", {}, "-M cuts the lists"),
        ("-m P.", {}, "ends in a period"),
        ("-m P.0", {}, "cutoffs from 1 up"),
        ("-m P.5,5", {}, "each number once"),
        ("-m iprec_at_recall.2", {}, "from 0 to 1"),
        ("-m utility.1,2", {}, "four numbers"),
        ("-m rbp.p=1", {}, "between 0 and 1"),
        ("-l -1", {}, "-l"),
        ("-R prefs", {}, "prefs"),
        (
            "",
            {"qrels": QRELS + "lost 0 a 1\n"},
            'lacks 1 of the 2 queries of qrels: "lost". With -c',
        ),
        ("-c", {"qrels": "lost 0 a 1\n"}, "no user in common"),
        ("", {"run": RUN + "q Q0 a 5 0 mine\n"}, 'run has the document "a" more than once'),
        ("", {"qrels": QRELS + "q 0 b 1\n"}, 'qrels has the document "b" more than once'),
        ("", {"run": RUN + "q Q0 d 5 NaN mine\n"}, "run, line 5"),
        ("", {"run": QRELS, "qrels": RUN}, "looks like a run"),
        ("", {"run": "user,item,score\nq,a,1\n"}, "run is not a TREC run"),
        ("", {"run": ""}, "run is empty"),
    ],
)
def test_refusals(trec_eval, flags, files, words):
    ran = trec_eval(flags, **files)
    assert (ran.code, ran.out) == (2, "")
    assert words in ran.err


@pytest.mark.parametrize(
    ("flags", "files", "lines", "words"),
    [
        ("-m P.1 -m P.2", {}, "P_1 all 1.0000", '"P.2" is ignored'),
        ("-c -l2 -m num_rel", {}, "num_rel all 2", "From grade 2 it is 1."),
        ("-m num_rel", {"qrels": QRELS + "q 0 d 0.9\n"}, "num_rel all 2", "lost their fractions"),
        (
            "-m num_rel_ret",
            {"qrels": "q 0 a 1\nq 0 C 1\n"},
            "num_rel_ret all 1",
            "would match but for",
        ),
    ],
)
def test_what_trec_eval_does_in_silence_is_said(trec_eval, flags, files, lines, words):
    ran = trec_eval(flags, **files)
    assert said(ran) == lines
    assert words in ran.err


@pytest.mark.slow
def test_a_packed_run_on_standard_input(tmp_path):
    (tmp_path / "qrels").write_text(QRELS)
    command = [
        sys.executable,
        "-m",
        "rankgauge",
        "trec-eval",
        "-m",
        "runid",
        tmp_path / "qrels",
        "-",
    ]
    printed = subprocess.check_output(command, input=gzip.compress(f"{RUN}# the end\n\n".encode()))
    assert printed.split() == [b"runid", b"all", b"mine"]
