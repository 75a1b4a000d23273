"""The public functions on specs and files. They import the spec language only when they are called."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from rocframe._problem.findings import tell

if TYPE_CHECKING:
    from rocframe._spec.models import Spec

PathLike = str | os.PathLike[str]


def load_spec(path: PathLike) -> "Spec":
    """Read and check a spec, without opening its inputs. A `SpecError` lists every fault with its position.

    Args:
        path: The YAML file.
    """
    from rocframe._spec import loading

    return loading.load_spec(path)


def apply(
    spec: "PathLike | Mapping[str, Any] | Spec",
    data: Any = None,
    *,
    output_dir: PathLike | None = None,
    memory: int | str | None = None,
    client: Any = None,
) -> dict[str, pl.DataFrame]:
    """Run a spec, write its outputs, and return its result tables by name.

    A failed requirement raises nothing: see the table "require".

    Args:
        spec: A path, a mapping, or what `load_spec` gave.
        data: A table, or a mapping from names to arrays, that stands in for the inputs.
        output_dir: The folder that the outputs' paths start from. By default the spec's own.
        memory: A size such as "2GB", within which the inputs are worked on in partitions.
        client: A Dask client, whose workers take the partitions.

    >>> spec = {"version": 1, "inputs": "unused.csv", "truth": "y", "score": "s", "metrics": ["auc"]}
    >>> apply(spec, pl.DataFrame({"y": [0, 1, 0, 1], "s": [1, 2, 3, 4]}))["metrics"]["value"].item()
    0.75
    """
    from rocframe._inputs.inputs import Files
    from rocframe._spec import loading
    from rocframe._spec.run import Scale, run_spec

    folder = None if output_dir is None else Path(output_dir)
    with Files() as files:
        run = run_spec(
            loading.load_spec(spec), files, data, output_dir=folder, scale=Scale(memory, client), returns_tables=True
        )
        run.write()
    tell(run.findings())
    return run.tables()


def scan_keel(
    paths: PathLike | Sequence[PathLike], *, line: bool = False, tasks: str | Sequence[str] = ()
) -> pl.LazyFrame:
    """KEEL's files, pooled: `truth` with a `p_<class>` per class, or with `prediction` for `@data` results.

    The files are read by this call.

    Args:
        paths: Files or globs. Each `{name}` in one becomes a column.
        line: Whether a column of that name counts each file's rows, so that runs of different algorithms can be paired.
        tasks: The names in the path whose files may have different classes.
    """
    from rocframe._inputs.inputs import pool_keel

    return pool_keel(
        [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)],
        line,
        [tasks] if isinstance(tasks, str) else tasks,
    )
