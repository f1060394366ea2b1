"""``evopine signal``."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from evopine.cli.promote import Asset, Tf
from evopine.cli.terminal import AsJson, finish, in_workspace, suggest
from evopine.results import plain

if TYPE_CHECKING:
    from evopine.live.signal import Signal, Signals

app = typer.Typer()


@app.command()
def signal(
    context: typer.Context,
    asset: Asset = None,
    tf: Tf = None,
    fetch: Annotated[bool, typer.Option("--fetch", help="Download the newest data first.")] = False,
    as_of: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Act as if it were this time (UTC). Default: now."),
    ] = None,
    max_missing_bars: Annotated[
        int, typer.Option(metavar="N", help="Accept data this many bars behind, as on a holiday.")
    ] = 0,
    as_json: AsJson = False,
) -> None:
    """Each live model's score, position and next order at the last closed bar.

    Exits with 1 if a market's bars or series are stale. That market gets no signal.

    \b
    Example: evopine signal --fetch --json
    """
    from evopine.api.signal import signal as run

    result = run(
        asset=asset,
        tf=tf,
        as_of=as_of,
        fetch=fetch,
        max_missing_bars=max_missing_bars,
        workspace=context.obj,
    )
    for each in result.refused:
        reason = in_workspace(each.reason)
        print(f"error: No signal for {each.asset} {each.tf}. {reason}", file=sys.stderr)
    finish(result, as_json, _show, passed=result.passed)


def _show(result: "Signals") -> None:
    for each in result.signals:
        print(*_lines(each), "", sep="\n")
    if result.passed:
        suggest("evopine signal --fetch, once the next bar has closed")
    elif result.signals:
        suggest("evopine signal --fetch, for the markets without a signal")


def _lines(signal: "Signal") -> list[str]:
    from evopine.report.tables import market_label

    market, held = market_label(signal.asset, signal.tf, signal.synthetic), signal.position
    seen = " (in-sample: the model was trained on this bar)" * signal.in_sample
    since = (
        f", since {plain(held.entry_time)} at {held.entry_price:.12g}" if held.entry_time else ""
    )
    limits = signal.thresholds
    return [
        f"{market}: {signal.tag}, model {signal.weights_sha256[:12]}",
        f"  Bar closed  {plain(signal.bar_close)} at {signal.close:.12g}{seen}",
        f"  Score       {signal.score:+.4f} (entry {limits.entry:+.4f}, exit {limits.exit:+.4f})",
        f"  Position    {held}{since}",
        f"  Next order  {f'at the next open, {signal.order}' if signal.order else 'none'}",
        *(f"  {note}" for note in signal.notes),
    ]
