"""The HTML templates in ``assets``, which escape all text."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from evopine.report.blocks import with_commands


def render(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("evopine.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {"prose": _prose, "kind": lambda block: type(block).__name__}
    return environment.get_template(template).render(values)


def _prose(text: str) -> Markup:
    return Markup(with_commands(text, escape, Markup("<code>{}</code>").format))
