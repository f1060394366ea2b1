"""What a notebook shows of each result."""

from collections.abc import Iterator, Mapping, Sequence

from evopine.backtest.own_signals import SignalBacktest
from evopine.backtest.run import Backtest
from evopine.backtest.simulation import Simulation
from evopine.live.promotion import Promotion
from evopine.market.importing import Imported
from evopine.market.inventory import Stored
from evopine.market.market import is_synthetic
from evopine.market.providers.storing import Fetched
from evopine.market.span import Span
from evopine.report.document import Bullets
from evopine.report.files import Demo, Report
from evopine.report.listings import changes_table, fetch_failures, fetch_tables, inventory_tables
from evopine.report.notebook import Cell, EquityPlot, field_tables, to_fragment
from evopine.report.research_tables import comparison_tables, sweep_tables, walk_tables
from evopine.report.tables import OOS_HEADER, Table, market_label, oos_cells, replay_tables
from evopine.report.training import Training
from evopine.runs.comparison import Comparison
from evopine.runs.sweeps import Sweep
from evopine.validation.evaluation import Evaluation
from evopine.validation.imported import ImportedModel
from evopine.validation.replay import Replay
from evopine.validation.walk_result import WalkForward


def blocks_of(result: object) -> list[Cell]:
    """The result's tables and plots, and then its notes."""
    return [*_body(result), Bullets(tuple(getattr(result, "notes", ())))]


def _body(result: object) -> Iterator[Cell]:
    match result:
        case Training():
            yield result.table()
            if result.promotion:
                yield from _promotion(result.promotion)
        case Replay():
            yield from replay_tables([*result.rows, *result.ensembles], result.baselines)
        case ImportedModel():
            yield from replay_tables([result.replay])
            yield f"Wrote {result.path}."
        case Sweep():
            yield from sweep_tables(result.models)
        case WalkForward():
            for each in result.results:
                yield _unseen_plot({result.tag: each.simulation})
                yield from walk_tables(result.tag, each)
        case Comparison():
            yield from _decisions(result.candidates)
            yield from _comparison_plots(result)
            yield from comparison_tables(result.candidates)
        case Report():
            yield from (*_decisions(result.candidates), *comparison_tables(result.candidates))
            yield f"The report, with its charts, is {result.html}."
            if isinstance(result, Demo):
                yield f"The Pine script is {result.script}."
        case Promotion():
            yield from _promotion(result)
        case Imported():
            yield changes_table([*result.bars, *result.series])
            yield from inventory_tables(result.stored)
        case Fetched():
            yield from fetch_tables(result)
            yield from fetch_failures(result)
        case Stored():
            yield from inventory_tables(result)
            if not (result.bars or result.series):
                yield "Nothing is stored yet."
        case SignalBacktest():
            title = f"{_market(result)}: your own signals, {Span.of(result.bars)}."
            header = tuple(name.removeprefix("OOS ") for name in OOS_HEADER)
            yield EquityPlot(title, {"Signals": result})
            yield Table("After costs.", header, (oos_cells(result.metrics),), text_columns=0)
        case _:
            yield from field_tables(result)


def _decisions(candidates: Sequence[Evaluation]) -> Iterator[Cell]:
    for each in candidates:
        market = market_label(each.asset, each.tf, each.synthetic)
        yield from (f"{each.tag} on {market}: {each.decision.upper()}", Bullets(each.reasons))


def _promotion(result: Promotion) -> Iterator[Cell]:
    for verdict in result.markets:
        yield from _decisions([verdict.candidate])
        override = f", by override: {verdict.override}" if verdict.override else ""
        yield f"Outcome: {verdict.outcome}{override}."
        yield Bullets(tuple(it for it in verdict.reasons if it not in verdict.candidate.reasons))
    yield from comparison_tables([verdict.candidate for verdict in result.markets])
    if result.loosened:
        yield from ("The gate was loosened:", Bullets(result.loosened))
    for switch in result.change.switches if result.change else ():
        yield Bullets(switch.steps)


def _comparison_plots(result: Comparison) -> Iterator[EquityPlot]:
    """Those candidates that have the first one's unseen bars and costs."""
    for candidates in result.compared.values():
        tracks = {name: it.oos.combined for name, it in candidates.items() if it.oos}
        if first := next(iter(tracks.values()), None):
            terms = (first.span, first.costs)
            yield _unseen_plot(
                {name: it for name, it in tracks.items() if (it.span, it.costs) == terms}
            )


def _unseen_plot(tracks: Mapping[str, Simulation]) -> EquityPlot:
    first = next(iter(tracks.values()))
    title = f"{_market(first.backtest)}: out-of-sample (OOS), {first.span}."
    return EquityPlot(title, {name: it.backtest for name, it in tracks.items()}, first.benchmarks)


def _market(run: Backtest) -> str:
    return market_label(run.bars.asset, str(run.bars.timeframe), is_synthetic(run.bars.asset))


def to_html(result: object) -> str:
    """Show a result as a notebook does."""
    return to_fragment(blocks_of(result))
