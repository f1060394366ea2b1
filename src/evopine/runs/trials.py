"""The record of what has been tried on each market, which the statistics must allow for.

A trial lies under its tag, so that runs share no file. Deleting a tag moves its trials to the
workspace's ``trials`` folder: what was seen cannot be unseen.
"""

import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from evopine.workspace.atomic import replacing
from evopine.workspace.documents import read_document, write_document
from evopine.workspace.layout import Workspace

TrialKind = Literal["trained", "swept", "walked"]


class Trial(BaseModel):
    """``count`` models, sweep settings or walk-forwards. The same ``key`` is the same trial.

    A walk-forward also keeps its Sharpe ratio and its positions: each of ``steps`` is a time, in Unix
    seconds, and the share of equity held from then on. The last is its end.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: Literal[1] = 1
    key: str
    kind: TrialKind
    tag: str
    count: int
    sharpe: float | None = None
    steps: tuple[tuple[int, float], ...] = ()

    @property
    def end(self) -> int:
        return self.steps[-1][0] if self.steps else 0


def record_trial(workspace: Workspace, market: str, trial: Trial) -> None:
    folder = workspace.tag(trial.tag) / market / "trials"
    write_document(folder / f"{trial.kind}_{trial.key}.json", trial)


def walked_markets(workspace: Workspace) -> set[str]:
    """The markets on which any recipe has been walked forward."""
    return {market for market, path in _records(workspace) if _is_walk(path)}


def trials_on(workspace: Workspace, market: str, twins: Collection[str] = ()) -> list[Trial]:
    """Each trial once, of present and deleted tags. Of a repeated walk-forward, the longest.

    Walk-forwards on the asset's other timeframes count too, as they were tried on the same prices,
    and so do those on ``twins``, the other names under which the asset is stored.
    """
    assets = {_asset(market), *twins}
    paths = [
        path
        for name, path in _records(workspace)
        if name == market or (_asset(name) in assets and _is_walk(path))
    ]
    trials = sorted((_read(path) for path in sorted(paths)), key=lambda trial: trial.end)
    return list({(trial.kind, trial.key): trial for trial in trials}.values())


def keep_trials(workspace: Workspace, tag: str) -> None:
    """Copy a tag's trials out of its folder, which is about to go."""
    for path in workspace.tag(tag).glob("*/trials/*.json"):
        with replacing(workspace.trials / tag / path.parents[1].name / path.name) as scratch:
            shutil.copyfile(path, scratch)


def _records(workspace: Workspace) -> list[tuple[str, Path]]:
    """Each record's market and file."""
    found = [(path.parents[1].name, path) for path in workspace.runs.glob("*/*/trials/*.json")]
    return found + [(path.parent.name, path) for path in workspace.trials.glob("*/*/*.json")]


def _is_walk(path: Path) -> bool:
    return path.name.startswith("walked_")


def _asset(market: str) -> str:
    return market.rpartition("_")[0]


def _read(path: Path) -> Trial:
    return read_document(path, Trial, "trial record", "delete it and run its tag's command again")
