"""What the store remembers of how a market's rows came in, since the rows do not show it."""

from collections.abc import Sequence

import numpy as np

from evopine.arrays import Bools
from evopine.market.audit import JUMP_BETWEEN_IMPORTS, factors, runs_of
from evopine.market.bars import VALUE_COLUMNS
from evopine.market.manifest import Entry, Lineage
from evopine.market.merge import Rows, disagree

_USUAL_GAPS = 0.9


def lineage_of(rows: Rows, pieces: Sequence[Rows], held: tuple[Entry, Rows] | None) -> Lineage:
    """That of ``rows``, which are what was ``held`` merged with the imported ``pieces``."""
    gaps = factors(rows.columns["open"][1:], rows.columns["close"][:-1])
    old_seams = held[0].lineage.seams if held and held[0].lineage else ()
    seams = []
    for row in np.flatnonzero(gaps >= JUMP_BETWEEN_IMPORTS):
        pair, moment = rows[row : row + 2], int(rows.time[row + 1])
        earlier = [held[1]] if held and moment not in old_seams else []
        if not any(_shows(piece, pair) for piece in [*earlier, *pieces]):
            seams.append(moment)

    absent, was_absent = {}, absent_bars(*held) if held else {}
    for name in (each for each in rows.columns if each not in VALUE_COLUMNS):
        given = [piece.time for piece in pieces if name in piece.columns]
        given += [held[1].time[~was_absent[name]]] if held and name in was_absent else []
        lacking = np.ones(len(rows), dtype=np.bool_)
        lacking[np.searchsorted(rows.time, np.concatenate(given))] = False
        if spans := [(rows.time[first], rows.time[last]) for first, last in runs_of(lacking)]:
            absent[name] = tuple((int(first), int(last)) for first, last in spans)
    return Lineage(seams=tuple(seams), absent=absent)


def absent_bars(entry: Entry, rows: Rows) -> dict[str, Bools]:
    """For each ready-made column, the bars that it was never imported for."""
    if entry.lineage is None:
        return dict.fromkeys(entry.ready_made, _probably_absent(entry, rows))
    absent = {name: np.zeros(len(rows), dtype=np.bool_) for name in entry.ready_made}
    for name, spans in entry.lineage.absent.items():
        for first, last in spans:
            absent[name] |= (first <= rows.time) & (rows.time <= last)
    return absent


def _probably_absent(entry: Entry, rows: Rows) -> Bools:
    """With no record of it: the last bars, if all columns are empty there for unusually long."""
    absent = np.zeros(len(rows), dtype=np.bool_)
    empty = [np.isnan(rows.columns[name]) for name in entry.ready_made]
    gaps = [gap for gap in runs_of(np.all(empty, axis=0)) if gap[0]] if empty else []
    if gaps and gaps[-1][1] == len(rows) - 1:
        lengths = [last - first for first, last in gaps]
        absent[gaps[-1][0] :] = lengths[-1] > np.quantile(lengths[:-1] or [-1], _USUAL_GAPS)
    return absent


def _shows(piece: Rows, pair: Rows) -> bool:
    """Whether ``piece`` has both bars of ``pair``, with the same prices where they meet."""
    at = int(np.searchsorted(piece.time, pair.time[0]))
    own = piece[at : at + 2]
    if not np.array_equal(own.time, pair.time) or np.isnan(own.columns["close"]).any():
        return False
    return not any(
        disagree(own.columns[name][row], pair.columns[name][row])
        for name, row in (("close", 0), ("open", 1))
    )
