"""NumPy's archives of named arrays. Nothing in one is unpickled."""

from zipfile import BadZipFile

import polars as pl

from rocframe._engine.foreign import as_frame
from rocframe._inputs.header import NeededColumns, locate
from rocframe._inputs.part import LINE, Layout, Opened
from rocframe._inputs.stored import Stored
from rocframe.errors import DataError


def open_npz(stored: Stored, needs: NeededColumns, layout: Layout) -> Opened:
    import numpy as np

    if not stored.ends()[0].startswith(b"PK"):
        raise stored.not_a("an .npz archive")
    try:
        with stored.raw() as file, np.load(file, allow_pickle=False) as archive:
            wanted = {name: archive.files[i] for name, i in locate(stored, archive.files, needs).items()}
            members = (info for info in archive.zip.infolist() if info.filename.removesuffix(".npy") in wanted.values())
            stored.refuse_expansion(sum(info.file_size for info in members))
            arrays = {name: archive[member] for name, member in wanted.items()}
    except BadZipFile as error:
        raise stored.error(f"the archive is truncated or damaged: {error}") from error
    except DataError:
        raise
    except (ValueError, MemoryError) as error:
        pickled = "an array holds Python objects, which are never unpickled; save its text with astype(str)"
        raise stored.error(pickled if "pickle" in str(error) else f"cannot be read: {error}") from error
    try:
        rows = as_frame(arrays).cast({pl.Binary: pl.String})
    except DataError as error:
        raise stored.error(str(error)) from error
    return Opened.of_rows(rows.with_row_index(LINE, offset=1), unit="row")
