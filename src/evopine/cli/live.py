"""``evopine promote`` and ``evopine rollback``."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from evopine.cli.options import (
    EsWorkers,
    ParallelJobs,
    Scheduler,
    Swept,
    given,
    tag_option,
    with_options,
)
from evopine.cli.terminal import AsJson, finish, in_workspace, show_notes, show_tables, suggest
from evopine.errors import InputError
from evopine.validation.levels import Levels

if TYPE_CHECKING:
    from evopine.live.handover import LiveChange
    from evopine.live.promotion import MarketPromotion, Promotion
    from evopine.live.refresh import Refresh, Refreshed
    from evopine.validation.evaluation import Evaluation

app = typer.Typer()

Asset = Annotated[str | None, typer.Option("--asset", metavar="ASSET", help="Only this asset.")]
Tf = Annotated[str | None, typer.Option("--tf", metavar="TF", help="Only this timeframe.")]


@app.command()
@with_options(Levels)
def promote(
    context: typer.Context,
    tag: Annotated[
        str | None,
        tag_option("The run to promote, refresh or retire."),
    ] = None,
    asset: Asset = None,
    tf: Tf = None,
    commission_pct: Annotated[
        float | None,
        typer.Option(metavar="N", help="Your own fee a side, unless you gave it to train."),
    ] = None,
    override: Annotated[
        str | None,
        typer.Option(metavar="REASON", help="Promote although the gate says no. It is recorded."),
    ] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Review the live models, and refit them on all bars.")
    ] = False,
    retire: Annotated[bool, typer.Option("--retire", help="Take a live model off.")] = False,
    sweep: Swept = None,
    es_workers: EsWorkers = None,
    parallel_jobs: ParallelJobs = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    **levels: Any,
) -> None:
    """Refit a recipe that passes the gate on all bars, and put it live.

    Of a tag's markets, those that pass go live in one step. Exits with 1 if any is refused.

    \b
    Example: evopine promote --tag dense_v1 --commission-pct 0.1
    Monthly: evopine promote --refresh
    """
    if refresh + retire + (override is not None) > 1:
        raise InputError("--refresh, --retire and --override do not go together: give one.")
    if sweep is not None and (refresh or retire):
        raise InputError("A live model keeps its recipe, swept or not: choose with --tag alone.")
    which: dict[str, Any] = {"asset": asset, "tf": tf, "workspace": context.obj}
    work = given(es_workers=es_workers, parallel_jobs=parallel_jobs, scheduler=scheduler, **levels)
    if retire:
        from evopine.api.live import retire as take_off

        finish(take_off(tag=tag, **which), as_json, _show_change_alone)
    elif refresh:
        from evopine.api.live import refresh as refit

        refreshed = refit(tag=tag, commission_pct=commission_pct, **which, **work)
        finish(refreshed, as_json, _show_refresh, passed=refreshed.passed)
    elif tag is None:
        raise InputError("Say what to promote with --tag TAG, or give --refresh or --retire.")
    else:
        from evopine.api.live import promote as run

        result = run(
            tag, commission_pct=commission_pct, override=override, sweep=sweep, **which, **work
        )
        finish(result, as_json, show_promotion, passed=result.passed)


@app.command()
def rollback(context: typer.Context, as_json: AsJson = False) -> None:
    """Undo the last promotion, refresh or retirement. Run it again to go further back.

    \b
    Example: evopine rollback
    """
    from evopine.api.live import rollback as run

    finish(run(workspace=context.obj), as_json, _show_change_alone)


def show_promotion(result: "Promotion") -> None:
    for verdict in result.markets:
        _show_verdict(verdict)
    if result.loosened:
        print(f"The gate was loosened: {'; '.join(result.loosened)}.\n")
    _show_change(result.change)
    show_notes(result.notes)
    if result.change or any(each.outcome == "already live" for each in result.markets):
        suggest("evopine signal")
    elif result.passed:
        suggest(f"evopine promote --tag {result.tag}")
    else:
        suggest(f"evopine compare --tags {result.tag}")


def _show_verdict(verdict: "MarketPromotion") -> None:
    own = verdict.candidate
    market = _show_walk(own)
    print(f"{own.tag} on {market}: {verdict.outcome.upper()} (the gate says: {own.decision})")
    if verdict.override:
        print(f"  Overridden, and recorded as: {verdict.override!r}")
    show_notes(f"  - {reason}" for reason in verdict.reasons or own.reasons)
    if verdict.preset:
        print(f"  The preset is {verdict.preset}. Nothing went live.")
    print()


def _show_walk(own: "Evaluation") -> str:
    """Print a candidate's walk-forward, and return its market's label."""
    from evopine.report.tables import market_label, oos_table

    market, oos = market_label(own.asset, own.tf, own.synthetic), own.oos
    assert oos is not None
    title = f"{market}: walk-forward, out-of-sample (OOS), {oos.span}."
    tables = [oos_table(title, [(own.tag, oos.strategy)], oos.buy_and_hold, oos.trend)]
    if own.baseline and (duel := own.baseline.oos) and duel.candidate != duel.rival:
        title = f"{market}: out-of-sample (OOS) for both it and the live model, {duel.span}."
        rows = [(own.tag, duel.candidate), (own.baseline.name, duel.rival)]
        tables.append(oos_table(title, rows, duel.buy_and_hold, duel.trend))
    show_tables(tables)
    return market


def _show_refresh(result: "Refresh") -> None:
    for each in result.markets:
        _show_refreshed(each)
    _show_change(result.change)
    show_notes(result.notes)
    failing = [each for each in result.markets if each.still_passes is False]
    suggest(_retiring(failing[0]) if failing else "evopine signal")


def _show_refreshed(row: "Refreshed") -> None:
    from evopine.report.tables import Table, market_label, oos_table, percent_text

    market = market_label(row.asset, row.tf, row.synthetic)
    if row.earlier:
        returns = tuple(
            (
                str(each.span),
                *(
                    percent_text(it.pnl_pct)
                    for it in (each.strategy, each.buy_and_hold, each.trend)
                ),
            )
            for each in row.earlier
        )
        title = f"{market}: out-of-sample (OOS) return of the earlier live models of {row.tag}."
        show_tables([Table(title, ("Bars", "Live model", "Buy and hold", "Trend rule"), returns)])
    if lately := row.since_live:
        title = (
            f"{market}: the model live since {row.live_since:%Y-%m-%d}, out-of-sample (OOS) on the "
            f"bars after its refit, {lately.span}."
        )
        rows = [(f"live ({row.tag})", lately.strategy)]
        show_tables([oos_table(title, rows, lately.buy_and_hold, lately.trend)])
    if row.candidate:
        _show_walk(row.candidate)
    print(f"{row.tag} on {market}: {row.outcome.upper()}")
    if row.refusal:
        print(in_workspace(f"  {row.refusal} The live model stays."))
    if row.outcome == "up to date":
        show_notes(
            ["  No newer bars are stored: get them with `evopine data fetch` or `data import`."]
        )
    if row.still_passes:
        print("  Its walk-forward still passes the gate.")
    elif row.candidate:
        print("  Its walk-forward does NOT pass the gate now:")
        show_notes(f"  - {reason}" for reason in row.candidate.reasons)
        print(in_workspace(f"  To take it off, run `{_retiring(row)}`."))
    print()


def _retiring(row: "Refreshed") -> str:
    return f"evopine promote --retire --asset {row.asset} --tf {row.tf}"


def _show_change(change: "LiveChange | None") -> None:
    from evopine.report.tables import market_label

    if change is None:
        print("The live set is unchanged.")
        return
    for each in change.switches:
        old, new = (
            f"{it.tag} ({it.weights_sha256[:12]})" if it else "nothing"
            for it in (each.old, each.new)
        )
        print(f"{market_label(each.asset, each.tf, each.synthetic)}: {new} is live; before, {old}.")
        show_notes([*(f"  {place}. {step}" for place, step in enumerate(each.steps, 1)), ""])
    print(f"The live files are in {change.winners.parent}.")


def _show_change_alone(change: "LiveChange") -> None:
    _show_change(change)
    suggest("evopine signal" if any(each.new for each in change.switches) else "evopine pine sync")
