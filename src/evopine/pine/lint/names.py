"""Declaring names and looking them up: the script's own, then the built-in ones."""

import difflib
from collections.abc import Iterable

from evopine.pine.lint import builtins
from evopine.pine.lint.budgets import Log
from evopine.pine.lint.expressions import KEYWORDS, Node
from evopine.pine.lint.scopes import Scope, Variable
from evopine.pine.lint.values import KNOWN_AT_OPEN, PLAIN_TYPES, Value, opaque_result

_BY_LAST_WORD = {
    name.rpartition(".")[2]: name for name in reversed([*builtins.FUNCTIONS, *builtins.VARIABLES])
}


class Names:
    """``trusted`` holds the names that are not checked: of types, imports and unreadable lines."""

    def __init__(self, version: int, log: Log) -> None:
        self.trusted: set[str] = set()
        self._version, self._log = version, log
        self._used_builtins: set[str] = set()

    def declare(self, name: str, variable: Variable, scope: Scope) -> None:
        shadows = name in self._used_builtins and variable.role != "parameter"
        if name in scope.variables and name != "_":
            message = f"'{name}' is already declared on line {scope.variables[name].line}: use :=."
            self._log.error(variable.line, "redeclared", message)
        elif shadows and not scope.call_line:
            message = f"'{name}' is a built-in that the script has used: choose another name."
            self._log.error(variable.line, "redeclared", message)
        scope.variables[name] = variable
        self._log.reach("variables", len(scope.variables), variable.line)

    def check_declared(self, node: Node) -> None:
        """Check the name and the type word of a variable, parameter or function."""
        if node.text in builtins.RESERVED or node.text in KEYWORDS:
            message = f"'{node.text}' is reserved: choose another name."
            self._log.error(node.line, "reserved_word", message)
        root = node.declared_type.partition(".")[0]
        if not (root in ("", *PLAIN_TYPES) or root in builtins.NAMESPACES or root in self.trusted):
            self._log.error(node.line, "undeclared", f"'{root}' is not a type.")

    def value(self, name: str, line: int, scope: Scope) -> Value:
        """What a name, or a dotted name, stands for."""
        root = name.partition(".")[0]
        owner = scope.owner(root)
        if owner and name == root:
            return owner.variables[name].value
        if name in builtins.VARIABLES:
            if self._version >= 6:
                self._used_builtins.add(name)
            return builtins.VARIABLES[name]
        if owner:
            return opaque_result(name, [owner.variables[root].value])
        self.check_known(name, line, builtins.LISTED_VARIABLES, builtins.VARIABLES)
        return Value(key=name, timing=KNOWN_AT_OPEN)

    def check_known(
        self, name: str, line: int, listed: frozenset[str], known: Iterable[str]
    ) -> None:
        """Report a name that was not found, unless ``known`` is incomplete for its namespace."""
        (namespace, _, last), root = name.rpartition("."), name.partition(".")[0]
        if root in self.trusted:
            return
        if not namespace or root not in builtins.NAMESPACES:
            other = _BY_LAST_WORD.get(name, name)
            remedy = "declare it first" + (f", or write {other}" if other != name else "")
            self._log.error(line, "undeclared", f"'{root}' is not declared: {remedy}.")
        elif namespace in listed:
            members = [
                each.rpartition(".")[2] for each in known if each.startswith(f"{namespace}.")
            ]
            close = difflib.get_close_matches(last, members, 1, 0.8)
            hint = f" The nearest is {namespace}.{close[0]}." if close else ""
            self._log.error(line, "unknown_builtin", f"Pine has no {name}.{hint}")
