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
    """Read a spec and check its keys and values, without opening its inputs.

    A `SpecError` lists every fault with its position. Only `apply` checks that each option applies to the data.

    Args:
        path: The YAML file.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "spec.yaml")
    ...     _ = path.write_text("{version: 1, inputs: unused.csv, truth: outcome, score: risk, metrics: [auc]}")
    ...     spec = load_spec(path)
    >>> spec.truth
    'outcome'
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

    A failed requirement raises no error. The table "require" says which requirements held.

    Args:
        spec: A path, a mapping, or what `load_spec` gave.
        data: A table, or a mapping from names to arrays, that stands in for the inputs.
        output_dir: The folder that the outputs' paths start from. By default it is the spec's folder.
        memory: A limit such as "2GB". The inputs are then evaluated in partitions that fit within it.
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
    """Read KEEL result files, and pool their rows into one LazyFrame.

    A file of probabilities gives the column `truth`, and a column `p_<class>` for each class. A file of `@data` results
    gives `truth` and `prediction`. The files are read by this call, and not when the frame is collected.

    Args:
        paths: Files or globs. Each `{name}` in a path becomes a column.
        line: Whether to add the column `line`, which numbers each file's rows so that algorithms can be paired by row.
        tasks: Those `{name}`s of the paths that tell tasks apart. Files of different tasks may differ in their classes.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "knn.tst").write_text("True-Class cat dog\\ncat 0.9 0.1\\ndog 0.2 0.8\\n")
    ...     rows = scan_keel(folder + "/{model}.tst").collect()
    >>> rows.select("model", "truth", "p_cat").rows()
    [('knn', 'cat', 0.9), ('knn', 'dog', 0.2)]
    """
    from rocframe._inputs.inputs import pool_keel

    return pool_keel(
        [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)],
        line,
        [tasks] if isinstance(tasks, str) else tasks,
    )
