"""The chart model, and the interface by which a renderer plugs in.

A renderer is given a finished chart: its curves are already thinned and cut at the axes' limits.
"""

from rocframe.render._chart import Axis, Band, Chart, Line, Mark, Panel, Points, Style, Text, Tile
from rocframe.render._registry import Renderer, get_renderer, renderer_names

__all__ = [
    "Axis",
    "Band",
    "Chart",
    "Line",
    "Mark",
    "Panel",
    "Points",
    "Renderer",
    "Style",
    "Text",
    "Tile",
    "get_renderer",
    "renderer_names",
]
