"""The JSON Schema of specs. The copy that ships in the package is what this module generates."""

import ast
import inspect
import json
from itertools import pairwise
from typing import Any

from rocframe._spec import models


def _descriptions() -> dict[str, dict[str, str]]:
    """Collect the docstring under each field, by class. Pydantic could read them, but at a cost to every run."""
    found: dict[str, dict[str, str]] = {}
    for node in ast.parse(inspect.getsource(models)).body:
        if isinstance(node, ast.ClassDef):
            by_field = found[node.name] = {}
            for base in reversed(node.bases):
                by_field |= found.get(ast.unparse(base), {})
            for field, text in pairwise(node.body):
                if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                    by_field[ast.unparse(field.target)] = ast.literal_eval(text.value)
    return found


def json_schema() -> str:
    schema: dict[str, Any] = models.Spec.model_json_schema()
    descriptions = _descriptions()
    for name, model in {"Spec": schema, **schema["$defs"]}.items():
        for key, field in model["properties"].items():
            field.pop("title", None)
            field["description"] = descriptions[name][key]
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "rocframe spec"}
    return json.dumps(head | schema | head | {"description": "Version 1 of rocframe's spec language."}, indent=1) + "\n"
