"""Print pip constraints that pin each dependency of the package to its lower bound."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in [
    *project["dependencies"],
    *(one for name in ("excel", "word", "dask", "delta") for one in extras[name]),
]:
    print("==".join(re.match(r"([\w-]+)>=([\d.]+)", requirement).groups()))
