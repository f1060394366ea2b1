"""All that a report is written from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from evopine.backtest.account import scaled_costs
from evopine.backtest.run import Backtest
from evopine.backtest.simulation import Simulation
from evopine.report.tables import market_label
from evopine.runs.sweeps import SweptModel
from evopine.strategy.model import Model
from evopine.validation.candidate import Candidate
from evopine.validation.evaluation import Evaluation
from evopine.validation.importance import Importance, feature_importance
from evopine.validation.replay import ReplayRow, replay_model
from evopine.validation.walk_result import WalkResult, walk_result

COST_FACTORS = (1, 2, 4)


@dataclass(frozen=True, eq=False)
class Study:
    """One tag on one market. ``sweeps`` ends with the deployed model's, and is empty without one."""

    evaluation: Evaluation
    candidate: Candidate
    sweeps: tuple[SweptModel, ...]

    @property
    def tag(self) -> str:
        return self.evaluation.tag

    @property
    def model(self) -> Model:
        return self.candidate.model

    @property
    def market(self) -> str:
        return market_label(self.evaluation.asset, self.evaluation.tf, self.evaluation.synthetic)

    @property
    def unseen(self) -> Simulation | None:
        """The deployed model out of sample."""
        return self.candidate.oos.combined if self.candidate.oos else None

    @property
    def unseen_kind(self) -> str:
        return "walk-forward" if self.evaluation.walked else "held-out tail"

    @cached_property
    def in_sample(self) -> Backtest:
        return self.candidate.deployed.in_sample.backtest

    @cached_property
    def deployed(self) -> ReplayRow:
        return replay_model(self.tag, self.candidate.deployed)

    @cached_property
    def seeds(self) -> tuple[ReplayRow, ...]:
        return tuple(replay_model(self.tag, it) for it in self.candidate.strategies.seeds.values())

    @cached_property
    def walk(self) -> WalkResult | None:
        walk, oos = self.candidate.walk, self.candidate.oos
        return walk_result(walk, oos) if walk and oos else None

    @cached_property
    def importance(self) -> tuple[Importance, ...]:
        return feature_importance(self.candidate.deployed)

    @cached_property
    def at_costs(self) -> Mapping[int, Simulation]:
        """The same signals at each of ``COST_FACTORS``: unseen ones, or for want of any in-sample."""
        track = self.unseen or self.candidate.deployed.in_sample
        return {
            factor: track.at_costs(scaled_costs(track.costs, factor)) for factor in COST_FACTORS
        }


@dataclass(frozen=True, eq=False)
class Field:
    """The studies of one market. ``rivals`` are its baseline and controls, if not among them."""

    studies: tuple[Study, ...]
    rivals: tuple[Candidate, ...]

    @property
    def market(self) -> str:
        return self.studies[0].market

    @property
    def candidates(self) -> list[Candidate]:
        return [*(study.candidate for study in self.studies), *self.rivals]

    @property
    def baseline(self) -> str | None:
        rivals = (study.evaluation.baseline for study in self.studies)
        return next((rival.name for rival in rivals if rival), None)


@dataclass(frozen=True)
class Reproduction:
    """Shell commands, and what must be known to run them."""

    commands: tuple[str, ...]
    remarks: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Findings:
    title: str
    fields: tuple[Field, ...]
    notes: tuple[str, ...]
    reproduction: Reproduction

    @property
    def studies(self) -> list[Study]:
        return [study for field in self.fields for study in field.studies]

    def label(self, study: Study) -> str:
        """The tag, and its market if there are several."""
        return f"{study.tag} on {study.market}" if len(self.fields) > 1 else study.tag
