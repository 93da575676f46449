"""Under trec_eval's name, or its preset, the number is trec_eval's."""

import math

import pytest
from command import rankgauge

import rankgauge as rg

RUN = "q Q0 a 1 3 x\nq Q0 b 2 2 x\nq Q0 c 3 1 x\n"
QRELS = "q 0 a 1\nq 0 b 0\nq 0 c 3\n"


@pytest.fixture
def names(tmp_path):
    def printed(flags, run=RUN, qrels=QRELS):
        (tmp_path / "run").write_text(run)
        (tmp_path / "qrels").write_text(qrels)
        files = tmp_path / "run", "--truth", tmp_path / "qrels"
        ran = rankgauge("evaluate", *files, "--format", "trec", *flags.split())
        assert ran.code == 0, ran.err
        return ran.out.splitlines()[1].split()[0], "trec_eval's name" in ran.err

    return printed


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ("-m ndcg@10", "ndcg_cut_10"),
        ("-m map --min-grade 2", "map"),
        ("-m ndcg_cut.10 --min-grade 2 --like trec_eval", "ndcg_cut_10"),
        ("-m precision@2:over=capped", "relative_P_2"),
        ("-m mrr:judged_only=true", "recip_rank"),
        ("-m rbp --like trec_eval", "rbp"),
        ("-m set_recall --like trec_eval", "set_recall"),
    ],
)
def test_its_definitions_get_its_names(names, flags, name):
    assert names(flags) == (name, False)


@pytest.mark.parametrize(
    ("flags", "files"),
    [
        ("-m ndcg@10:gain=exp", {}),
        ("-m ndcg_cut.10 --min-grade 2", {}),
        ("-m ndcg --grades false", {}),
        ("-m map@2 --like spark", {}),
        ("-m precision@5:over=listed", {}),
        ("-m recall@5:mean=pooled", {}),
        ("-m rbp", {}),
        ("-m map", {"qrels": QRELS + "other 0 a 0\n"}),
        ("-m ndcg", {"qrels": QRELS + "q 0 d 1.5\n"}),
        ("-m mrr --ties worst", {"run": RUN.replace("2 2", "2 3")}),
    ],
)
def test_other_definitions_do_not(names, flags, files):
    name, is_said = names(flags, **files)
    assert is_said and ("@" in name or ":" in name)


def test_its_preset_cuts_off_the_fractions_of_grades():
    truth = {"q": {"a": 0.5, "b": 1.5, "c": 2.9}}
    result = rg.evaluate({"q": ["a", "b", "c"]}, truth=truth, metrics="ndcg", like="trec_eval")
    assert result["ndcg"] == pytest.approx((1 / math.log2(3) + 2 / 2) / (2 + 1 / math.log2(3)))
    assert "fractions" in result.notes["assumed"].message


@pytest.mark.parametrize("name", ["success", "recall", "relative_P", "P"])
def test_its_series_need_their_cutoffs(name):
    inputs = {"truth": {"q": ["a"]}, "like": "trec_eval"}
    with pytest.raises(rg.ConfigError, match=rf"(?i){name}\.5,10"):
        rg.evaluate({"q": ["a"]}, metrics=name, **inputs)
    assert list(rg.evaluate({"q": ["a"]}, metrics=f"{name}.5,10", **inputs)) == [
        f"{name}.5",
        f"{name}.10",
    ]


@pytest.mark.parametrize("space", [" ", "\t"])
@pytest.mark.parametrize("early", [0, 3000])
def test_its_preset_takes_a_quote_for_a_letter(tmp_path, space, early):
    filler = "".join(f"q Q0 x{n} 9 -1 t\n" for n in range(early))
    run = filler + 'q Q0 "a" 1 4 t\nq Q0 "b 2 3 t\nq Q0 12" 3 2 t\nq Q0 a 4 1 t\n'
    (tmp_path / "run").write_text(run.replace(" ", space))
    (tmp_path / "qrels").write_text('q 0 a 1\nq 0 "b 1\nq 0 12" 0\n'.replace(" ", space))
    result = rg.evaluate(
        tmp_path / "run", truth=tmp_path / "qrels", metrics="map", like="trec_eval"
    )
    assert result["map"] == (1 / 2 + 2 / 4) / 2
