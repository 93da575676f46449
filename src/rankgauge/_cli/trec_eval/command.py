"""The flags of rankgauge trec-eval."""

import click

from rankgauge._cli.output import emit
from rankgauge._cli.process import without_panic_text

_WHOLE = click.IntRange(0)
_MOST = 2**62  # more means the same, and would not fit a float


@click.command("trec-eval")
@click.argument("qrels")
@click.argument("run")
@click.option(
    "-q", "--query_eval_wanted", "each", is_flag=True, help="Print each query's lines too."
)
@click.option(
    "-m",
    "--measure",
    "measures",
    multiple=True,
    metavar="NAME[.PARAMETERS]",
    help="Such as map, P.5,10 or all_trec; may be repeated.  [default: official]",
)
@click.option(
    "-c",
    "--complete_rel_info_wanted",
    "complete",
    is_flag=True,
    help="Score 0 for a judged query that the run lacks, which is otherwise an error.",
)
@click.option(
    "-l",
    "--level_for_rel",
    "level",
    type=_WHOLE,
    metavar="N",
    default=1,
    help="The lowest relevant grade.  [default: 1]",
)
@click.option(
    "-M",
    "--Max_retrieved_per_topic",
    "longest",
    type=_WHOLE,
    metavar="N",
    help="Cut each list to its best N documents.",
)
@click.option(
    "-J",
    "--Judged_docs_only",
    "judged_only",
    is_flag=True,
    help="Then take out the documents without a judgment.",
)
@click.option("-n", "--nosummary", "no_summary", is_flag=True, help="Leave out the lines for all.")
@click.option(
    "-N",
    "--Number_docs_in_coll",
    "n_documents",
    type=_WHOLE,
    metavar="N",
    default=0,
    help="The size of the collection, for utility's fourth parameter.",
)
@click.option(
    "-R", "--Rel_info_format", type=click.Choice(["qrels"]), expose_value=False, hidden=True
)
@click.option(
    "-T", "--Results_format", type=click.Choice(["trec_results"]), expose_value=False, hidden=True
)
def trec_eval(
    qrels: str,
    run: str,
    each: bool,
    measures: tuple[str, ...],
    complete: bool,
    level: int,
    longest: int | None,
    judged_only: bool,
    no_summary: bool,
    n_documents: int,
) -> None:
    """Print what trec_eval 10 prints for these flags. RUN may be - for standard input.

    \b
    Example:
      rankgauge trec-eval -c -l 2 -m map -m ndcg_cut.10 qrels.txt run.txt
    """
    from rankgauge._cli.trec_eval.measures import lines_for
    from rankgauge._cli.trec_eval.scoring import Flags, scored, text_of

    lines, ignored = lines_for(measures or ["official"], min(n_documents, _MOST))
    flags = Flags(complete, min(level, _MOST), longest and min(longest, _MOST), judged_only)
    with without_panic_text():
        outcome = scored(qrels, run, lines, flags)
    if text := text_of(outcome, each, not no_summary):
        emit(text, None)
    for warning in [*ignored, *outcome.warnings]:
        click.echo(f"! {warning}", err=True)
