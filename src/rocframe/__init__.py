"""ROC curves, metrics, baselines and significance tests per group, in Polars.

Importing the package adds the namespace `roc` to DataFrame, LazyFrame and Expr.
"""

from rocframe import _namespace  # noqa: F401
from rocframe._api.compare import compare
from rocframe._api.curves import curves, residuals, thresholds
from rocframe._api.drift import drift
from rocframe._api.extend import define_metric, scorer
from rocframe._api.metrics import auc, confusion, metrics
from rocframe._api.rank import rank
from rocframe._api.show import plot, table
from rocframe._api.slices import slices
from rocframe._entry import apply, load_spec, scan_keel
from rocframe._problem.result import Ranks
from rocframe._version import __version__
from rocframe.errors import DataError, RenderError, RocframeError, RocframeWarning, SpecError

__all__ = [
    "DataError",
    "Ranks",
    "RenderError",
    "RocframeError",
    "RocframeWarning",
    "SpecError",
    "__version__",
    "apply",
    "auc",
    "compare",
    "confusion",
    "curves",
    "define_metric",
    "drift",
    "load_spec",
    "metrics",
    "plot",
    "rank",
    "residuals",
    "scan_keel",
    "scorer",
    "slices",
    "table",
    "thresholds",
]
