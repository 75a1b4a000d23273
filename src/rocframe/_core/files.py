"""Writing outputs so that a failure leaves the earlier ones whole."""

import os
import shutil
import signal
import sys
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rocframe.errors import RenderError


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Write every file beside its target, and only then move them all into place."""
    drafts: dict[Path, Path] = {}
    path = None
    try:
        with ExitStack() as undo:
            for path, content in contents.items():
                target = path.resolve()
                if target.exists() and not target.is_file():
                    raise RenderError(f"cannot write {path}: it exists and is not a file")
                for folder in reversed([parent for parent in target.parents if not parent.exists()]):
                    folder.mkdir()
                    undo.callback(_remove_if_empty, folder)
                draft = drafts[target] = target.with_name(f".rocframe-{uuid.uuid4().hex}")
                undo.callback(draft.unlink, missing_ok=True)
                with draft.open("xb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                if target.exists():
                    shutil.copymode(target, draft)
            # For an instant, some outputs are new and some old.
            with uninterrupted():
                for path, draft in drafts.items():
                    draft.replace(path)
            undo.pop_all()
    except OSError as error:
        raise RenderError(f"cannot write {path}: {error.strerror or error}") from error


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
