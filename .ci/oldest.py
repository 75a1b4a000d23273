"""Print pip constraints that pin each dependency of the package to its lower bound."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in [
    *project["dependencies"],
    *(one for name in extras.keys() - {"test", "lint", "bench"} for one in extras[name]),
]:
    # A constraint may not name a package's extras, such as [pyarrow].
    print("==".join(re.match(r"([\w-]+)(?:\[\w+\])?>=([\d.]+)", requirement).groups()))
