"""Plotly figures, as JSON.

Colours are CSS variables, which the page resolves for its theme. A mark's `customdata` is the query string
that filters to it, or a path. The figures are plain dictionaries, since `plotly.graph_objects` would take
longer to check them than the rest of a page takes to compute.
"""

from runs.analysis.charts.across_runs import board_charts, compare_charts
from runs.analysis.charts.frame import Chart
from runs.analysis.charts.within_run import run_charts

__all__ = ["Chart", "board_charts", "compare_charts", "run_charts"]
