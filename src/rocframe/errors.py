"""The exceptions and the warning that rocframe raises."""

__all__ = ["DataError", "RenderError", "RocframeError", "RocframeWarning", "SpecError"]


class RocframeError(Exception):
    """The base of every rocframe error. `key` names the keyword or spec key at fault, if one is."""

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(message)
        self.key = key


class SpecError(RocframeError, ValueError):
    """A spec, or the keywords of a call, ask for something unknown or impossible."""


class DataError(RocframeError, ValueError):
    """The data cannot be read, or cannot be evaluated as asked."""


class RenderError(RocframeError):
    """A figure, table or report cannot be made or written."""


class RocframeWarning(UserWarning):
    """The data are legal, but more often a mistake than meant."""
