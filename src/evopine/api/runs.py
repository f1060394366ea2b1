"""Listing and deleting tags."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evopine.api.shown import Shown
from evopine.api.sources import Names, listed
from evopine.errors import EvopineError, InputError
from evopine.live.live_set import read_live
from evopine.runs.tag import Tag, all_tags
from evopine.runs.trials import keep_trials
from evopine.validation.walk_record import walk_path
from evopine.workspace.atomic import locked
from evopine.workspace.layout import Workspace, WorkspaceLike


@dataclass(frozen=True)
class Run:
    """One tag on one market. ``live`` means that the market's live model came from a tag so named."""

    tag: str
    asset: str
    tf: str
    synthetic: bool
    structure: str
    seeds: int
    trained: bool
    swept: bool
    walked: bool
    live: bool
    megabytes: float


@dataclass(frozen=True)
class Runs(Shown):
    """``notes`` name the tags that cannot be read."""

    runs: tuple[Run, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Deleted(Shown):
    tags: tuple[str, ...]
    notes: tuple[str, ...]


def list_runs(*, workspace: WorkspaceLike = None) -> Runs:
    """Every tag's markets, and how far each has come."""
    space = Workspace.at(workspace)
    live, notes = _live_tags(space)
    runs: list[Run] = []
    for tag in all_tags(space):
        try:
            runs += _runs_of(tag, live)
        except InputError as error:
            notes.append(f"{error} `evopine runs delete {tag.name}` removes it.")
    return Runs(tuple(runs), tuple(notes))


def delete_runs(tags: Names, *, workspace: WorkspaceLike = None) -> Deleted:
    """Remove all that ``tags`` have written. Their trials still count against later candidates.

    A live model has its own copy of all that it needs, and stays live.
    """
    space = Workspace.at(workspace)
    doomed = [Tag(space, name) for name in listed(tags, "The list of tags")]
    for tag in doomed:
        if not tag.exists:
            raise tag.missing()
    for tag in doomed:
        _delete(tag)
    (live, notes), names = _live_tags(space), tuple(tag.name for tag in doomed)
    notes += [
        f"The model from {name} stays live on {market}: a refresh trains the tag again, and "
        "`evopine promote --retire` takes the model off."
        for market, name in live.items()
        if name in names
    ]
    return Deleted(names, tuple(notes))


def _live_tags(workspace: Workspace) -> tuple[dict[str, str], list[str]]:
    """The tag behind each live market, or else why that is not known."""
    try:
        entries = read_live(workspace, lambda live: live.index.markets)
    except EvopineError as error:
        return {}, [f"Which tags are live is not known. {error}"]
    return {market: entry.tag for market, entry in entries.items()}, []


def _runs_of(tag: Tag, live: dict[str, str]) -> list[Run]:
    pin = tag.pin()
    return [
        Run(
            tag=tag.name,
            asset=record.asset,
            tf=record.tf,
            synthetic=record.synthetic,
            structure=pin.recipe.input_structure,
            seeds=pin.recipe.seeds,
            trained=tag.model_path(market, None).exists(),
            swept=tag.is_swept(market),
            walked=any(walk_path(tag.folder / market, swept=it).exists() for it in (False, True)),
            live=live.get(market) == tag.name,
            megabytes=round(_size_bytes(tag.folder / market) / 1e6, 2),
        )
        for market, record in pin.markets.items()
    ]


def _size_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("[!.]*") if path.is_file())


def _delete(tag: Tag) -> None:
    with locked(tag.folder):
        keep_trials(tag.workspace, tag.name)
        for path in list(tag.folder.iterdir()):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            elif path != tag.pin_path and path.name != ".lock":
                path.unlink()
        # The pin goes last: models left without it would pass for those of the tag's next recipe.
        tag.pin_path.unlink(missing_ok=True)
        # Windows cannot remove a lock that is held, and a waiting command may have made a new one.
        with suppress(OSError):
            (tag.folder / ".lock").unlink()
            tag.folder.rmdir()
