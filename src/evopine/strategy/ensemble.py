"""Joining the networks of several seeds into the members of one model."""

from collections.abc import Sequence

import numpy as np

from evopine.arrays import Floats
from evopine.strategy.model import Member


def aligned(members: Sequence[Member], training_features: Floats) -> tuple[Member, ...]:
    """``members`` with scales that give each the same root-mean-square score on the training bars.

    Without this the seed with the loudest score would outvote the rest. The common level is the
    members' mean, so one member alone keeps a scale of 1.
    """
    levels = [float(np.sqrt(np.mean(member.scores(training_features) ** 2))) for member in members]
    common = sum(levels) / len(levels)
    return tuple(
        member.model_copy(update={"scale": member.scale * (common / level if level else 1.0)})
        for member, level in zip(members, levels, strict=True)
    )
