"""Writing outputs so that a failure leaves the earlier ones whole."""

import os
import shutil
import signal
import sys
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from rocframe.errors import RenderError


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Write every file beside its target, and only then move them all into place."""
    drafts: dict[Path, Path] = {}
    with ExitStack() as undo:
        for path, content in contents.items():
            with _as_render_error(path):
                target = path.resolve()
                if target.exists() and not target.is_file():
                    raise RenderError(f"cannot write {path}: it exists and is not a file")
                for folder in reversed([parent for parent in target.parents if not parent.exists()]):
                    folder.mkdir(exist_ok=True)
                    undo.callback(_remove_if_empty, folder)
                draft = drafts[target] = _temporary_path_beside(target, undo)
                with draft.open("xb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                if target.exists():
                    shutil.copymode(target, draft)
        _replace_all(drafts)
        undo.pop_all()


def _replace_all(drafts: Mapping[Path, Path]) -> None:
    """Move each draft over its target.

    A target may be locked, as by Excel. The targets that were replaced before it are then restored from copies.
    """
    with ExitStack() as copies:
        earlier = {}
        for target in list(drafts)[:-1]:
            with _as_render_error(target):
                if target.exists():
                    earlier[target] = Path(shutil.copy2(target, _temporary_path_beside(target, copies)))
        # For an instant, some outputs are new and some old.
        with uninterrupted(), ExitStack() as undo:
            for target, draft in drafts.items():
                with _as_render_error(target):
                    draft.replace(target)
                undo.callback(partial(earlier[target].replace, target) if target in earlier else target.unlink)
            undo.pop_all()


def _temporary_path_beside(target: Path, stack: ExitStack) -> Path:
    """Return an unused path in the target's folder. A file at that path is deleted when the stack unwinds."""
    path = target.with_name(f".rocframe-{uuid.uuid4().hex}")
    stack.callback(path.unlink, missing_ok=True)
    return path


@contextmanager
def _as_render_error(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = "; close any program that has it open" if isinstance(error, PermissionError) else ""
        raise RenderError(f"cannot write {path}: {error.strerror or error}{advice}") from error


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C for a moment. Threads and processes that start meanwhile never get it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[object] = []
    with ExitStack() as undo:
        undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, lambda *how: caught.append(how)))
        if sys.platform != "win32":
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield
    if caught:
        signal.raise_signal(signal.SIGINT)
