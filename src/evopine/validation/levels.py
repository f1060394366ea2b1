"""The levels that the decision asks for."""

from typing import Any

from pydantic import Field, ValidationError

from evopine.backtest.terms import Frozen
from evopine.errors import bad_option


class Levels(Frozen):
    """Each field is also a command-line option, with dashes for its underscores."""

    gate_years: float = Field(default=3.0, ge=0, description="Years of walk-forward needed.")
    gate_trades: int = Field(default=30, ge=0, description="Walk-forward trades needed.")
    gate_sharpe: float = Field(default=0.0, description="The Sharpe ratio must be above this.")
    timing_p: float = Field(
        default=0.05, gt=0, le=1, description="The largest p-value that shows timing skill."
    )
    probably: float = Field(
        default=0.8,
        gt=0.5,
        le=1,
        description="'Probably better' is a higher Sharpe in this share of the bootstraps.",
    )
    block_days: float = Field(
        default=20.0, ge=1, le=365, description="Mean length of a bootstrap block."
    )
    drawdown_slack: float = Field(
        default=0.1,
        ge=0,
        description="A drawdown this much larger than the incumbent's, as a share of it, is "
        "materially worse.",
    )
    shared_years: float = Field(
        default=1.0, ge=0, description="Years that neither model has seen, needed to replace one."
    )
    weak_fold: float = Field(
        default=0.5,
        ge=0,
        description="A worst fold below zero, or below this share of the baseline's, is weak.",
    )
    trust_columns: bool = Field(
        default=False, description="Pass ready-made columns that seem to know the future."
    )

    @classmethod
    def of(cls, **levels: Any) -> "Levels":
        try:
            return cls(**levels)
        except ValidationError as error:
            raise bad_option(error) from error
