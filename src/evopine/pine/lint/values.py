"""What the linter knows of a value. Where it knows nothing, no rule fires."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

# Pine's qualifiers, from fixed at compilation to new on every bar.
CONST, SIMPLE, SERIES = range(3)
# Whether a value needs its bar's close, which is what look-ahead gives away.
KNOWN_AT_OPEN, UNSURE, NEEDS_CLOSE = range(3)

NUMBERS = ("int", "float")
PLAIN_TYPES = (*NUMBERS, "bool", "string", "color")


@dataclass(frozen=True, slots=True)
class Value:
    """``type`` is a plain type, ``na``, ``tuple``, or empty if it is another or unknown.

    ``qualifier`` is the least that the value can have; an input counts as simple. Equal ``key``
    means the same expression. ``number`` is a number's value, an input's default, or the length of
    a string.
    """

    type: str = ""
    qualifier: int = SIMPLE
    timing: int = UNSURE
    key: Hashable = None
    number: float | None = None
    items: tuple["Value", ...] = ()

    @property
    def held_type(self) -> str:
        """The type that a variable takes from this value. A bare ``na`` has none to give."""
        return "" if self.type == "na" else self.type


def derive(
    type_: str,
    how: Hashable,
    inputs: Sequence[Value],
    qualifier: int = CONST,
    timing: int = KNOWN_AT_OPEN,
    number: float | None = None,
    items: tuple[Value, ...] = (),
) -> Value:
    """A value made from ``inputs``, and so at least as variable and as late as each of them."""
    for each in inputs:
        qualifier, timing = max(qualifier, each.qualifier), max(timing, each.timing)
    key = hash((how, *(each.key for each in inputs)))
    return Value(type_, qualifier, timing, key, number, items)


def opaque_result(how: Hashable, inputs: Sequence[Value]) -> Value:
    """The result of code that the linter cannot see, such as a library's or a method's."""
    return replace(derive("", how, inputs, SIMPLE), timing=UNSURE)


def common_type(values: Sequence[Value]) -> str:
    """The type of a result that may be any of ``values``."""
    types = {value.type for value in values} - {"na"}
    if "float" in types and types <= {"", *NUMBERS}:
        return "float"
    return types.pop() if len(types) == 1 else ""


def fits(given: str, wanted: str, version: int) -> bool:
    """Whether Pine accepts the type ``given`` for ``wanted``. Version 6 has a strict bool."""
    if not given or wanted not in PLAIN_TYPES or given == wanted:
        return True
    if wanted == "bool":
        return version < 6 and given in ("na", *NUMBERS)
    return given == "na" or (given, wanted) == ("int", "float")
