"""What a notebook shows of each result."""

from collections.abc import Iterator, Mapping, Sequence

from evopine.api.backtesting import SignalBacktest
from evopine.api.compare import Comparison
from evopine.api.data import Imported, Stored
from evopine.api.demo import Demo
from evopine.api.fetch import Fetched
from evopine.api.model_import import ImportedModel
from evopine.api.promote import Promotion
from evopine.api.replay import Replay
from evopine.api.report import Report
from evopine.api.sweep import Sweep
from evopine.api.training import Training
from evopine.api.walkforward import WalkForward
from evopine.backtest.run import Backtest
from evopine.backtest.simulation import Simulation
from evopine.market.bars import is_synthetic
from evopine.market.span import Span
from evopine.report.document import Bullets
from evopine.report.listings import changes_table, fetch_failures, fetch_tables, inventory_tables
from evopine.report.notebook import Cell, EquityPlot, field_tables
from evopine.report.research_tables import comparison_tables, sweep_tables, walk_tables
from evopine.report.tables import OOS_HEADER, Table, market_label, oos_cells, replay_tables
from evopine.validation.evaluation import Evaluation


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
                yield _unseen_plot({result.tag: each.track})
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
    """Those contenders that have the first one's unseen bars and costs."""
    for contenders in result.contenders.values():
        tracks = {name: it.tracks[None] for name, it in contenders.items() if None in it.tracks}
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
