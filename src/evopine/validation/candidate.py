"""One side of a comparison on one market, and whether two sides can fairly be compared."""

from collections.abc import Mapping
from dataclasses import dataclass

from evopine.backtest.simulation import Simulation
from evopine.errors import InputError, RefusedError
from evopine.market.span import Span
from evopine.market.timeframe import to_seconds
from evopine.strategy.model import Model
from evopine.strategy.recipe import flag
from evopine.strategy.strategy import Strategy
from evopine.validation.replay import stability
from evopine.validation.screen import InSample, typical
from evopine.validation.walk_record import WalkRecord


@dataclass(frozen=True, eq=False)
class Candidate:
    """A tag with its ``seeds``, or without any a fixed model.

    ``tracks`` are out-of-sample, by seed and under None for what is deployed: those of ``walk`` if
    there is one, and otherwise the bars after training.
    """

    name: str
    deployed: Strategy
    seeds: tuple[Strategy, ...]
    walk: WalkRecord | None
    tracks: Mapping[int | None, Simulation]

    @classmethod
    def of(
        cls, name: str, deployed: Strategy, seeds: tuple[Strategy, ...], walk: WalkRecord | None
    ) -> "Candidate":
        """With no ``seeds`` it is a fixed model."""
        if walk is not None:
            try:
                tracks = walk.tracks(deployed.inputs.bars)
            except InputError as error:
                raise InputError(f"{name}: {error}") from error
        else:
            by_seed = {None: deployed} | {each.model.seed: each for each in seeds}
            tracks = {
                seed: track
                for seed, each in by_seed.items()
                if (track := Simulation.held_out(each))
            }
        if not seeds:
            tracks = {seed: track for seed, track in tracks.items() if seed is None}
        return cls(name, deployed, seeds, walk, tracks)

    @property
    def fixed(self) -> bool:
        """Whether it is a single model, which cannot be retrained to match the others."""
        return not self.seeds

    @property
    def model(self) -> Model:
        return self.deployed.model

    @property
    def trained(self) -> Span:
        return Span.of(self.deployed.inputs.bars, self.deployed.inputs.trained)

    def in_sample(self, beside: "Candidate") -> InSample | None:
        """The typical seed on the bars that both were trained on; None if there are hardly any.

        A fixed model pays the costs of the tag it stands beside.
        """
        bars, trained = self.deployed.inputs.bars, self.deployed.inputs.trained
        start, stop = (
            bars.index_at(to_seconds(at)) for at in (beside.trained.start, beside.trained.end)
        )
        window = range(max(start, trained.start), min(stop, trained.stop))
        if len(window) < 2 * self.model.recipe.folds:
            return None
        repriced = self.model.model_copy(update={"costs": beside.model.costs})
        figures = []
        for scored in self.seeds or (Strategy(repriced, self.deployed.inputs),):
            whole, worst = scored.backtest(window).metrics, stability(scored, window).min
            figures.append(InSample(whole.calmar, whole.pnl_pct, whole.max_dd_pct, worst))
        return typical(figures)


def inequality(one: Candidate, other: Candidate) -> str | None:
    """Why two tags cannot be compared, with the remedy; None if they can."""
    ours, theirs = one.model, other.model
    if ours.recipe.seed_list != theirs.recipe.seed_list:
        seeds = [f"{each.recipe.seeds} from {each.recipe.seed_start}" for each in (ours, theirs)]
        return f"their seeds differ ({seeds[0]}, and {seeds[1]}): train both with the same seeds"
    for name, value in ours.costs:
        if value != (other_value := getattr(theirs.costs, name)):
            return f"their costs differ ({flag(name)} {value} and {other_value}): train both alike"
    if (one.walk is None) != (other.walk is None):
        lacking = other if one.walk else one
        return f"{lacking.name} has no walk-forward: run `evopine walkforward --tag {lacking.name}`"
    if one.walk and other.walk:
        return _unequal_walks(one.walk, other.walk)
    if one.trained != other.trained:
        return (
            f"they were trained on different bars ({one.trained}, and {other.trained}): train both "
            "with the same --train-start and --train-end"
        )
    if not _same_data(one, other):
        return "the data changed between their trainings: train both on today's data"
    return None


def require_equal(one: Candidate, other: Candidate) -> None:
    """Refuse an unequal comparison. A fixed model is exempt."""
    why = None if one.fixed or other.fixed else inequality(one, other)
    if why:
        market = one.model.data.market
        raise RefusedError(f"{one.name} and {other.name} cannot be compared on {market}: {why}.")


def _unequal_walks(one: WalkRecord, other: WalkRecord) -> str | None:
    again = "run `evopine walkforward` on both"
    if one.span != other.span:
        remedy = "again" if one.span.start == other.span.start else "with the same --start"
        spans = f"{one.span}, and {other.span}"
        return f"their walk-forwards cover different bars ({spans}): {again} {remedy}"
    if one.step_months != other.step_months:
        return (
            f"they were retrained every {one.step_months} and every {other.step_months} months: "
            f"{again} with the same --step-months"
        )
    return None


def _same_data(one: Candidate, other: Candidate) -> bool:
    """Whether two trainings on the same dates saw the same values, of the data that both use."""
    ours, theirs = one.model, other.model
    if (ours.inputs, ours.data.first_bar) == (theirs.inputs, theirs.data.first_bar) and (
        ours.data.digest != theirs.data.digest
    ):
        return False
    shared = {"bars", *(ours.data.series.keys() & theirs.data.series.keys())}
    return shared.isdisjoint({*one.deployed.inputs.changed} ^ {*other.deployed.inputs.changed})
