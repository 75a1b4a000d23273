"""A starter spec as a whole, and its trial run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from rocframe._init.lines import Line, choice, quoted
from rocframe._inputs.inputs import Files
from rocframe._spec.document import CHOOSE, Origin, parse
from rocframe._spec.loading import checked
from rocframe._spec.models import Spec
from rocframe._spec.run import run_spec
from rocframe.errors import RenderError, RocframeError
from rocframe.render._text import printable


@dataclass(frozen=True)
class Draft:
    inputs: Sequence[dict[str, Any]]
    remark: str
    """A comment on how the inputs are read."""
    lines: Sequence[Line]
    outputs: Sequence[dict[str, str]]

    @property
    def is_finished(self) -> bool:
        open_inputs = any(entry.get("skip_rows") == CHOOSE for entry in self.inputs)
        return not open_inputs and all(line.value is not None for line in self.lines)

    def __str__(self) -> str:
        start = "Save this" if self.is_finished else f"Replace each {CHOOSE}, then save this"
        remark = f"  # {printable(self.remark)}" if self.remark else ""
        lines = [
            f"# {start} in this folder as spec.yaml, and run: rocframe apply spec.yaml",
            "version: 1",
            "inputs:",
            *(f"  - {quoted(entry)}{remark}" for entry in self.inputs),
            *map(str, self.lines),
            "outputs:",
            *(f"  - {quoted(output)}" for output in self.outputs),
        ]
        return "\n".join(lines) + "\n"

    def tried(self, files: Files) -> "Draft":
        """Run the draft without writing any output, and return it corrected.

        A key that the run asks for becomes a choice. An output that cannot be drawn is left out.
        """
        if not self.is_finished:
            return self
        origin = Origin("the starter spec")
        try:
            run = run_spec(checked(parse(str(self), origin), origin), files)
        except RocframeError as error:
            if (key := error.key) not in Spec.model_fields or key is None:
                raise
            return replace(self, lines=[*(line for line in self.lines if line.key != key), choice(key, str(error))])
        drawable = []
        for output, product in zip(self.outputs, run.plan.products, strict=True):
            # A report leaves out by itself what it cannot draw.
            with suppress(RenderError):
                if output["show"] != "report":
                    run.content(product)
                drawable.append(output)
        return replace(self, outputs=drawable)
