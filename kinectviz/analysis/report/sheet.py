"""Lays out a motion's charts as the one SVG picture that a notebook shows."""

from kinectviz.analysis.motion import Motion
from kinectviz.analysis.report.charts import HEIGHT, LEFT, WIDTH, chart_style, charts_of, svg_text
from kinectviz.analysis.summary import Counted, summarize

_LINE_HEIGHT = 18
_MARGIN = 8


def svg_of(motion: Motion) -> str:
    """Returns an SVG picture of the report's curves, on white so that it can be read in a dark notebook too."""
    charts = charts_of(motion, Counted.of([next(summarize(motion))]))
    legend = (
        '<tspan class="left">Left</tspan> and <tspan class="right">right</tspan> are the person\'s own. '
        "A dot marks what was counted, and a dotted curve is left out."
        if charts
        else "No joint angle can be measured, as the joints that it needs are missing."
    )
    parts = [_line(svg_text(repr(motion).strip("<>")), _LINE_HEIGHT, "title"), _line(legend, 2 * _LINE_HEIGHT)]
    top = 2 * _LINE_HEIGHT
    for chart in charts:
        top += _LINE_HEIGHT + _MARGIN
        parts += [_line(chart.title, top, "title"), f'<g transform="translate(0 {top})">{chart.shapes}</g>']
        top += HEIGHT
    width, height = WIDTH + _MARGIN, top + _MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="kinectviz" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="system-ui, sans-serif"><style>{chart_style()}</style>'
        f'<rect width="{width}" height="{height}" fill="white"/>{"".join(parts)}</svg>'
    )


def _line(markup: str, baseline: int, style: str = "") -> str:
    """Returns a line of SVG text that begins at the charts' left edge."""
    return f'<text class="{style}" x="{LEFT}" y="{baseline}">{markup}</text>'
