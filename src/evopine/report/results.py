"""The sections of figures: the replay, the unseen bars and the sweep."""

from evopine.report import charts, curves
from evopine.report.document import Block, Folded, Section, by_market, by_study
from evopine.report.findings import Field, Findings, Study
from evopine.report.research_tables import comparison_tables, sweep_tables, walk_tables
from evopine.report.tables import (
    OOS_HEADER,
    Table,
    oos_cells,
    percent_text,
    replay_tables,
)
from evopine.validation.replay import replay_model


def canonical_replay(findings: Findings) -> Section:
    lead = (
        "Each saved model trades at its own thresholds. In-sample (IS) figures describe the fit, and "
        "are no forecast. WFO mean / min is the same fixed model's Calmar on folds inside its training "
        "window: a stability diagnostic that overrides nothing. Calmar is CAGR in calendar time over "
        "the largest drawdown."
    )
    return Section(
        "Canonical replay", [lead, by_market(findings, _replay), by_study(findings, _fit)]
    )


def out_of_sample(findings: Findings) -> Section:
    lead = (
        "Out-of-sample (OOS) bars are those that no weight or threshold has seen. Buy-and-hold and the "
        "trend rule trade the same bars at the same costs."
    )
    return Section(
        "Out-of-sample evidence",
        [lead, by_market(findings, _evidence), by_study(findings, _unseen)],
    )


def sweep_status(findings: Findings) -> Section:
    return Section("Threshold-sweep status", [by_study(findings, _sweep)])


def _replay(field: Field) -> list[Block]:
    rivals = [replay_model(each.name, each.deployed) for each in field.rivals]
    baselines = [row for row in rivals if row.tag == field.baseline]
    rows = [study.deployed for study in field.studies]
    rows += [row for row in rivals if row.tag != field.baseline]
    blocks: list[Block] = [curves.in_sample_equity(field), *replay_tables(rows, baselines)]
    seeds = [row for study in field.studies if len(study.seeds) > 1 for row in study.seeds]
    if seeds:
        blocks += [charts.in_sample_seeds(field), Folded("Every seed", replay_tables(seeds))]
    return blocks


def _fit(study: Study) -> list[Block]:
    blocks: list[Block] = [charts.folds(study), curves.trades(study.tag, study.in_sample, "IS")]
    return blocks if study.unseen else [*blocks, _costs(study)]


def _evidence(field: Field) -> list[Block]:
    screen, *unseen = comparison_tables([study.evaluation for study in field.studies])
    first = field.studies[0]
    if first.unseen is None:
        return [
            f"There is none on {field.market}: no stored bar lies after training. Import newer bars, "
            f"or run `evopine walkforward --tag {first.tag}`.",
            Folded("What the screen compared", [screen]),
        ]
    blocks: list[Block] = [curves.unseen_equity(field, first.unseen), *unseen]
    if len(first.seeds) > 1:
        blocks.append(charts.unseen_seeds(field, first.unseen))
    return blocks if first.walk else [*blocks, Folded("What the screen compared", [screen])]


def _unseen(study: Study) -> list[Block]:
    if study.unseen is None:
        return []
    blocks: list[Block] = [curves.trades(study.tag, study.unseen.backtest, "OOS"), _costs(study)]
    if study.walk:
        tables = walk_tables(study.tag, study.walk)
        blocks += [charts.windows(study.tag, study.walk), Folded("Every window and seed", tables)]
    return blocks


def _costs(study: Study) -> Table:
    rows = tuple(
        (
            f"{factor}× ({track.costs.commission_pct:g}% a side)",
            *oos_cells(track.backtest.metrics),
            percent_text(track.benchmarks.buy_and_hold.metrics.pnl_pct),
            percent_text(track.benchmarks.trend.metrics.pnl_pct),
        )
        for factor, track in study.at_costs.items()
    )
    header: tuple[str, ...] = ("Costs", *OOS_HEADER, "Buy and hold P&L", "Trend rule P&L")
    sample = "out-of-sample (OOS)"
    if study.unseen is None:
        header, sample = tuple(name.replace("OOS", "IS") for name in header), "in-sample (IS)"
    title = f"{study.tag} with higher commission and slippage, on the same signals, {sample}."
    return Table(title, header, rows)


def _sweep(study: Study) -> list[Block]:
    if not study.sweeps:
        return [
            f"{study.tag} has not been swept, so it trades at the thresholds that its recipe gave it. "
            f"`evopine sweep --tag {study.tag}` searches thresholds and trade options on the training "
            "bars, and writes only under the tag."
        ]
    grid = study.sweeps[-1].grid
    used = "The other sections trade as it chose."
    if not study.evaluation.swept:
        used = "The other sections do not use it: they trade as the recipe says."
    text = (
        f"{study.tag} was swept over {grid.settings:,} settings a model, on training bars only. For "
        f"the deployed model the in-sample objective is {grid.objective:.3f} on the chosen plateau, "
        f"against {grid.unswept_objective:.3f} unswept and {grid.spike:.3f} at the best single "
        f"setting. {used}"
    )
    return [text, charts.sweep(study.tag, grid), Folded("Every choice", sweep_tables(study.sweeps))]
