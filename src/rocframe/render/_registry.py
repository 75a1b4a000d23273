"""Renderers by name and by suffix: the two built in, and those of the entry-point group."""

from importlib import import_module
from typing import Protocol

from rocframe._problem.options import hint, listing
from rocframe.errors import RenderError
from rocframe.render._chart import Chart

GROUP = "rocframe.renderers"

_BUILT_IN = {"pgfplots": (".tex",), "matplotlib": (".png", ".svg", ".pdf", ".eps", ".tiff", ".tif")}


class Renderer(Protocol):
    """What an entry point names: a class that takes no arguments."""

    @property
    def suffixes(self) -> tuple[str, ...]:
        """The suffixes of the files that it writes, such as `(".svg",)`."""

    def render(self, chart: Chart, suffix: str) -> bytes:
        """The content of the file."""


def renderer_names() -> list[str]:
    from importlib.metadata import entry_points

    return [*_BUILT_IN, *sorted(entry_points(group=GROUP).names - _BUILT_IN.keys())]


def get_renderer(name: str) -> Renderer:
    from importlib.metadata import entry_points

    if name in _BUILT_IN:
        renderer: Renderer = import_module(f"rocframe.render._{name}").Renderer()
        return renderer
    for entry in entry_points(group=GROUP, name=name):
        try:
            loaded: Renderer = entry.load()()
        except Exception as error:
            raise RenderError(f"the renderer {name!r} failed to load: {error}", "renderer") from error
        return loaded
    raise RenderError(f"unknown renderer {name!r}; {hint(name, renderer_names())}", "renderer")


def choose_renderer(name: str | None, suffix: str) -> str:
    """Name the renderer for a file, without importing a built-in one."""
    for candidate in [name] if name else _BUILT_IN:
        if suffix in _BUILT_IN.get(candidate, ()):
            return candidate
    known: list[str] = []
    for candidate in [name] if name else renderer_names():
        known += _BUILT_IN.get(candidate) or get_renderer(candidate).suffixes
        if suffix in known:
            return candidate
    who = f"the renderer {name!r} writes" if name else "figures are written as"
    raise RenderError(f"{who} {listing(known)}, not {suffix or 'a file with no suffix'}", "path")


def figure_content(chart: Chart, suffix: str, renderer: str | None = None) -> bytes:
    return get_renderer(choose_renderer(renderer, suffix)).render(chart, suffix)
