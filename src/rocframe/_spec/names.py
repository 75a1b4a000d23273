"""A spec's `names` and `colours`, checked against what its results hold."""

from collections.abc import Iterable

from rocframe._analyses.analysis import RowAnalysis
from rocframe._engine.source import Source
from rocframe._metrics.catalog import known_metrics
from rocframe._problem.options import hint
from rocframe._problem.result import Result
from rocframe._spec.document import Fault, Location
from rocframe._spec.models import Words
from rocframe._spec.plan import Plan
from rocframe.render._names import keys_for
from rocframe.render._text import shown


def check_names(plan: Plan, source: Source, results: Iterable[Result]) -> None:
    """Refuse a key of `names` or `colours` that names nothing.

    Such a key is usually misspelt, or is a group's value without its column.
    """
    spec, main = plan.spec, plan.sections["metrics"]
    sections: dict[Location, Words] = {(): spec, **{("outputs", i): output for i, output in enumerate(spec.outputs)}}
    if not any(section.names or section.colours for section in sections.values()):
        return
    assert isinstance(main, RowAnalysis)
    classes = {shown(label) for sample in main.samples(source) for label in sample.problem.task.classes}
    known = {*plan.dataset.schema, *classes, *(key for result in results for key in keys_for(result))}
    classes |= {key.removeprefix("truth=") for key in known if key.startswith("truth=")}
    known |= {f"{column}={label}" for column in ("truth", plan.dataset.roles.truth) for label in classes}
    faults = []
    for at, section in sections.items():
        for key in (key for key in section.names if shown(key) not in known and not list(known_metrics([key]))):
            meant = sorted(name for name in known if name.endswith(f"={key}"))
            advice = f"a group's value needs its column, as in {meant[0]}" if meant else hint(key, sorted(known))
            faults.append(
                Fault((*at, "names", key), f"`names` has {key!r}, which names nothing; {advice}", on_key=True)
            )
        labels = {key.partition("=")[2] for key in known} - {""}
        for key in (key for key in section.colours if shown(key) not in labels):
            fault = f"`colours` has {key!r}, which is no model, class or group; {hint(key, sorted(labels))}"
            faults.append(Fault((*at, "colours", key), fault, on_key=True))
    if faults:
        raise spec._origin.error(faults)
