"""How a command is declared: its options, and a function that makes one call to the API."""

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

import typer

from evopine.backtest.terms import EVERYDAY
from evopine.cli.help import GroupedCommand, StepsGroup
from evopine.cli.terminal import in_workspace, show
from evopine.results import to_json


@dataclass(frozen=True)
class Option:
    """``flags`` without dashes make a positional argument. ``group`` is its heading in the help.

    The command gets it as the ``keyword``, which is by default the first flag, through ``parse``.
    """

    flags: str
    metavar: str | None
    help: str | None = None
    kind: Any = str
    _: KW_ONLY
    required: bool = False
    group: str = EVERYDAY
    keyword: str | None = None
    parse: Callable[[Any], Any] = lambda value: value
    complete: Callable[..., list[str]] | None = None

    @property
    def name(self) -> str:
        return self.keyword or self.flags.split()[0].split("/")[0].lstrip("-").replace("-", "_")

    @property
    def parameter(self) -> inspect.Parameter:
        """As Typer reads it from a function's signature."""
        common: Any = {"metavar": self.metavar, "help": self.help, "autocompletion": self.complete}
        if self.flags.startswith("-"):
            declared = typer.Option(*self.flags.split(), rich_help_panel=self.group, **common)
        else:
            declared = typer.Argument(**common)
        return inspect.Parameter(
            self.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if self.required else None,
            annotation=Annotated[self.kind, declared],
        )


def switch(flags: str, help: str, **settings: Any) -> Option:
    return Option(flags, None, help, bool, **settings)


@dataclass(frozen=True)
class Outcome:
    """A command's result and the step to suggest. One that has not ``passed`` exits with 1."""

    result: object
    next_step: str | None
    passed: bool = True
    show: Callable[[Any], None] = show


Action = Callable[..., Outcome]

_JSON = switch("--json", "Print one JSON object.", keyword="as_json")
_CONTEXT = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)


def command_group(help: str) -> typer.Typer:
    return typer.Typer(cls=StepsGroup, help=help, no_args_is_help=True)


def command(app: typer.Typer, *options: Option) -> Callable[[Action], Action]:
    """Add a function to ``app``. It gets ``workspace``, and only the options that the user gave.

    So every default is the API's own.
    """

    def add(action: Action) -> Action:
        def run(context: typer.Context, as_json: bool | None, **values: Any) -> None:
            stated = (each for each in options if values[each.name] not in (None, []))
            arguments = {each.name: each.parse(values[each.name]) for each in stated}
            outcome = action(workspace=context.obj, **arguments)
            if as_json:
                print(to_json(outcome.result))
            else:
                outcome.show(outcome.result)
                if outcome.next_step:
                    print(in_workspace(f"Next: {outcome.next_step}"))
            if not outcome.passed:
                raise typer.Exit(1)

        parameters = [
            _CONTEXT,
            *(it.parameter for it in options),
            _JSON.parameter.replace(default=False),
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        # The mark keeps an example's lines as they are, so that it can be copied.
        text = inspect.cleandoc(action.__doc__ or "").replace("\n\nExample", "\n\n\b\nExample")
        app.command(action.__name__.rstrip("_"), cls=_Command, help=text)(run)
        return action

    return add


class _Command(GroupedCommand):
    """An option like ``--tfs TF...`` takes its values with spaces between: ``--tfs 1H 6H``."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spaced = (it for it in self.params if it.multiple and str(it.metavar).endswith("..."))
        lists = {name for option in spaced for name in option.opts}
        spelled: list[str] = []
        current = None
        for word in args:
            if word.startswith("-"):
                current = word.partition("=")[0]
            elif current in lists and spelled[-1] != current:
                spelled.append(current)
            spelled.append(word)
        return super().parse_args(ctx, spelled)
