"""Results in a notebook. No cell holds plotly.js, which is 4.7 MB."""

from collections.abc import Callable, Iterable
from typing import Any

import plotly.io

from evopine.market.timeframe import to_datetime
from evopine.report.blocks import Block, Chart
from evopine.report.templates import render
from evopine.report.views import describe

_POINTS_IN_A_CURVE = 800
_PLOTLY_MIME_TYPE = "application/vnd.plotly.v1+json"
_CONFIG = {"displayModeBar": False}
_AXIS = {"automargin": True, "zeroline": False}
_STYLE = {
    "margin": {"l": 8, "r": 8, "t": 8, "b": 28},
    "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "tracegroupgap": 0},
    "hoverlabel": {"namelength": -1},
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}


def to_html(result: object) -> str:
    """Describe a result in HTML, with the tables and sentences that its command prints.

    Args:
        result: What a public function returned, such as a ``Replay`` or a ``WalkForward``.

    Returns:
        A fragment for a page of your own. Its charts, if any, load plotly.js from Plotly's
        site, and the rest needs no network. ``write_report`` makes a page that needs none at all.

    Example:
        >>> import evopine, tempfile
        >>> space = tempfile.mkdtemp()
        >>> _ = evopine.import_data(evopine.synthetic_market(years=1), workspace=space)
        >>> "<td>SYNTHETIC_COINUSD" in evopine.to_html(evopine.list_data(workspace=space))
        True
    """
    return _fragment(describe(result), _chart_html)


def mime_bundles(result: object) -> list[dict[str, Any]]:
    """Jupyter's outputs for a result: its text, with each chart as an output of its own.

    Plotly's extension draws a chart offline. A front end without it takes the HTML instead.
    """
    bundles: list[dict[str, Any]] = []
    text: list[Block] = []
    for block in describe(result):
        text.append(block)
        if isinstance(block, Chart):
            figure = _figure(block) | {"config": _CONFIG}
            bundles.append({"text/html": _fragment(text, lambda chart: "")})
            bundles.append({_PLOTLY_MIME_TYPE: figure, "text/html": _chart_html(block)})
            text = []
    return [*bundles, {"text/html": _fragment(text, _chart_html), "text/plain": repr(result)}]


def _fragment(blocks: Iterable[Block], draw: Callable[[Chart], str]) -> str:
    return render("notebook.html", blocks=blocks, draw=draw)


def _chart_html(chart: Chart) -> str:
    html = plotly.io.to_html(
        _figure(chart),
        _CONFIG,
        include_plotlyjs="cdn",
        post_script="document.getElementById('{plot_id}').parentNode.previousSibling.remove()",
        full_html=False,
        validate=False,
    )
    return f"<p>This chart appears once plotly.js has loaded, which needs the network.</p>{html}"


def _figure(chart: Chart) -> dict[str, Any]:
    figure = chart.draw(_POINTS_IN_A_CURVE)
    for trace in figure["data"]:
        times = (to_datetime(60 * minutes) for minutes in trace.pop("minutes"))
        trace["x"] = [f"{time:%Y-%m-%d %H:%M}" for time in times]
    return {"data": figure["data"], "layout": figure["layout"] | {"template": {"layout": _STYLE}}}
