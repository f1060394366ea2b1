"""From a tag's walk-forward to files that can go live: shared by promote and refresh."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evopine.api.cohorts import fill_tag, pinned_market
from evopine.api.compare import compare
from evopine.api.live import as_promoted
from evopine.api.walkforward import walkforward
from evopine.errors import EvopineError, RefusedError
from evopine.live.changes import Winner, this_second
from evopine.live.freshness import not_fetchable
from evopine.live.incumbent import without_seeds
from evopine.live.live_files import parameters_of
from evopine.live.live_set import MODEL, PARAMETERS, PRESET, STRATEGY, WALK, digest_of
from evopine.live.records import Entry, PromotionRecord, Unseen
from evopine.market.timeframe import to_seconds
from evopine.parallel.jobs import Workers
from evopine.pine.export import preset_block, strategy_script
from evopine.runs.jobs import TrainingJob
from evopine.runs.tag import Tag, all_tags
from evopine.strategy.model import Model
from evopine.strategy.provenance import DataRecord
from evopine.strategy.recipe import Recipe, typed
from evopine.strategy.structure import CONTROLS
from evopine.strategy.window import bars_closed_by, training_set
from evopine.validation.evaluation import Evaluation
from evopine.validation.levels import Levels
from evopine.validation.replay import caveats
from evopine.validation.walk_record import WalkRecord, load_walk, walk_path
from evopine.workspace.atomic import locked


@dataclass(frozen=True)
class Judged:
    """The gate's word on a walk-forward that reaches the last stored bar."""

    tag: Tag
    market: str
    candidate: Evaluation
    walk: WalkRecord


@dataclass(frozen=True)
class Refit:
    model: Model
    path: Path


def stored_walk(tag: Tag, market: str, *, swept: bool) -> WalkRecord | None:
    path = walk_path(tag.folder / market, swept=swept)
    return load_walk(path) if path.exists() else None


def extend_walk(tag: Tag, market: str, like: WalkRecord | None, workers: Workers) -> None:
    """Walk the tag and its control to the last stored bar, with the windows of ``like`` if given."""
    record = tag.pin().markets[market]
    for each in (tag, *(_controls(tag, market, like) if like else ())):
        walkforward(
            each.name,
            record.asset,
            record.tf,
            start=like.start if like else None,
            step_months=like.step_months if like else None,
            sweep=like.swept if like else None,
            es_workers=workers.es_workers,
            parallel_jobs=workers.parallel_jobs,
            scheduler=workers.scheduler,
            workspace=tag.workspace,
        )


def judged(tag: Tag, swept: Mapping[str, bool], levels: Levels) -> list[Judged]:
    """The gate's word on each market of ``swept``, against what is live now."""
    cases, asked = [], levels.model_dump()
    for market, sweep in swept.items():
        found = compare(tag.name, markets=market, sweep=sweep, workspace=tag.workspace, **asked)
        if walk := found.contenders[market][tag.name].walk:
            cases.append(Judged(tag, market, found.candidates[0], walk))
    return cases


def refit(case: Judged, workers: Workers) -> Refit:
    """The recipe's ensemble on every bar that was judged. Seeds that are there are kept."""
    tag, pin = case.tag, case.tag.pin()
    market = pinned_market(tag, pin, case.market)
    end = case.walk.span.end
    stop = bars_closed_by(market.data.bars, to_seconds(end))
    training = training_set(pin.recipe, pin.inputs, market.data, stop)
    # The digest gives corrected bars with the same end a folder of their own.
    stamp = f"{end:%Y%m%dT%H%M}_{digest_of(training.record.model_dump_json().encode())[:8]}"
    cohort = TrainingJob(training, pin.recipe, market.cohort.folder / "refit" / stamp)
    swept = case.walk.swept
    with locked(tag.folder):
        fill_tag(tag, [market.cohort], workers, others=[cohort], swept=[case.market] * swept)
    return Refit(cohort.model(None, swept=swept), cohort.path(None, swept=swept))


def winner_of(
    case: Judged, fitted: Refit, grounds: PromotionRecord, earlier: Sequence[Unseen] = ()
) -> tuple[Winner, list[str]]:
    """The refit as it would go live, and what its user must know."""
    tag, model = case.tag, fitted.model
    texts = {
        WALK: without_seeds(case.walk).model_dump_json(indent=1) + "\n",
        PARAMETERS: parameters_of(model, tag.name).model_dump_json(indent=1) + "\n",
        PRESET: preset_block(model, tag.name),
    }
    scored, notes = as_promoted(tag.workspace, model), caveats(tag.name, model)
    try:
        texts[STRATEGY] = strategy_script(scored, tag.name)
    except EvopineError as error:
        notes.append(f"{case.market} gets no strategy script. {error}")
    if names := not_fetchable(model):
        notes.append(
            f"{case.market} reads {', '.join(names)}, which cannot be refreshed by `evopine data "
            "fetch`: `signal` and `promote --refresh` stop unless you keep importing newer values."
        )
    files = {MODEL: fitted.path.read_bytes()} | {name: it.encode() for name, it in texts.items()}
    entry = Entry(
        tag=tag.name,
        since=this_second(),
        weights_sha256=model.weights_sha256,
        thresholds=model.thresholds,
        commission_pct=model.costs.commission_pct,
        source=fitted.path.relative_to(tag.workspace.root).as_posix(),
        tag_data=tag.pin().markets[case.market],
        grounds=grounds,
        earlier=tuple(earlier),
        digests={name: digest_of(content) for name, content in files.items()},
    )
    return Winner(entry, files), notes


def too_few_trades(case: Judged, fitted: Refit | None = None) -> str | None:
    """Why no override can put this live, if that is so."""
    assert case.candidate.oos is not None
    what, metrics = "Its walk-forward", case.candidate.oos.strategy
    if fitted:
        what, metrics = "In-sample, its refit", fitted.model.in_sample
    if metrics.qualified and metrics.trades:
        return None
    return (
        f"{what} made {metrics.trades} trade(s), too few to be measured. No override promotes "
        "that: try another recipe, or more data."
    )


def same_model(one: Model, other: Model) -> bool:
    """Whether they trade alike and learnt from the same bars, whenever they were trained."""
    return all(
        getattr(one, name) == getattr(other, name)
        for name in ("weights_sha256", "thresholds", "trading", "costs", "data", "inputs")
    )


def require_commission(
    tag: str, recipe: Recipe, market: DataRecord, walk: WalkRecord, commission_pct: float | None
) -> None:
    """Refuse a commission other than the one that the recipe was trained and judged at."""
    if commission_pct is not None and commission_pct != recipe.commission_pct:
        dearer = Recipe.of(recipe, commission_pct=commission_pct)
        command = walk_command(f"{tag}_fee{commission_pct:g}", dearer, market, walk)
        raise RefusedError(
            f"{tag} was trained and judged at a commission of {recipe.commission_pct:g}%, not your "
            f"{commission_pct:g}%: run `{command}`, and promote that tag."
        )


def walk_command(tag: str, recipe: Recipe, market: DataRecord, like: WalkRecord) -> str:
    """The command that walks ``recipe`` forward under the new ``tag``, with the same windows."""
    options: dict[str, Any] = {"tag": tag, "assets": market.asset, "tfs": market.tf}
    # A named recipe keeps evopine.toml out of it.
    options["recipe"] = "default"
    options |= {name: own for name, (own, _) in recipe.differences(Recipe()).items()}
    options |= {"commission_pct": recipe.commission_pct, "sweep": like.swept}
    options |= {"start": like.start, "step_months": like.step_months}
    return f"evopine walkforward {typed(options)}"


def _controls(tag: Tag, market: str, like: WalkRecord) -> list[Tag]:
    """The gate accepts a sparse structure's control only if it covers the same bars."""
    pin = tag.pin()
    if pin.recipe.input_structure not in CONTROLS:
        return []
    return [
        other
        for other in all_tags(tag.workspace)
        if other.pin().is_control_of(pin, market)
        and (walk := stored_walk(other, market, swept=like.swept))
        and (walk.start, walk.step_months) == (like.start, like.step_months)
    ]
