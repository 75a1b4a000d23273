"""No output replaces an input, and the manifest describes the bytes that were read."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
import yaml
from oracle import FOUR, binary

import rocframe as rf

pytestmark = pytest.mark.usefixtures("here")


def saved(name="s.yaml", **keys):
    Path(name).write_text(yaml.safe_dump({"version": 1, "inputs": "p.csv", "truth": "y", "score": "s"} | keys))
    return name


@pytest.mark.parametrize("inputs", ["in/*.csv", "in", "in/p.csv", "in/{part}.csv"])
def test_the_specs_inputs_are_safe_when_others_stand_in(command, inputs):
    Path("in").mkdir()
    for name in ("in/p.csv", "other.csv"):
        FOUR.write_csv(name)
    spec = saved(inputs=inputs, outputs={"show": "metrics", "path": "in/p.csv"})
    assert "would overwrite an input" in command("apply", spec, "--input", "other.csv").stderr
    with pytest.raises(rf.SpecError, match="would overwrite an input"):
        rf.apply(spec, data=FOUR)
    assert pl.read_csv("in/p.csv").equals(FOUR)


@pytest.mark.parametrize(("path", "victim"), [("m.csv", "an output of a.yaml"), ("p.csv", "an input of a.yaml")])
def test_one_spec_does_not_overwrite_anothers_files(command, path, victim):
    for name in ("p.csv", "q.csv"):
        FOUR.write_csv(name)
    saved("a.yaml", outputs={"show": "metrics", "path": "m.csv"})
    saved("b.yaml", inputs="q.csv", outputs={"show": "metrics", "path": path})
    done = command("apply", "a.yaml", "b.yaml")
    assert (done.exit_code, victim in done.stderr, Path("m.csv").exists()) == (2, True, False)


@pytest.mark.usefixtures("own_metrics")
@pytest.mark.parametrize("memory", [None, "1MB"])
def test_an_input_that_is_replaced_during_a_run(memory):
    binary(0).write_csv("p.csv")
    armed = threading.Event()

    def replacing(error):
        if armed.is_set():
            binary(1).write_csv("new.csv")
            Path("new.csv").replace("p.csv")
        return error

    rf.define_metric(
        "error", lambda y, p: (y - p).map_batches(replacing, pl.Float64), over="probabilities", better="lower"
    )
    armed.set()
    with pytest.raises(rf.DataError, match=r"p\.csv: it changed while it was read"):
        rf.apply(saved(metrics="error", manifest="m.json"), memory=memory)
    assert not Path("m.json").exists()


def test_a_manifest_from_before_a_correction_is_stale(command):
    FOUR.write_csv("p.csv")
    rf.apply(saved(manifest="m.json"))
    record = json.loads(Path("m.json").read_text())
    for release, code in (("2.0.1", 0), ("2.0.2", 0), ("2.0.0", 1), ("1.1.0", 1)):
        record["packages"]["rocframe"] = release
        Path("m.json").write_text(json.dumps(record))
        done = command("status", "s.yaml")
        assert (done.exit_code, "has corrected some results" in done.stdout) == (code, bool(code))


def test_two_threads_write_into_one_new_folder(monkeypatch):
    both, mkdir, table = threading.Barrier(2), Path.mkdir, rf.auc(FOUR, "y", "s")

    def together(*args, **options):
        both.wait(10)
        mkdir(*args, **options)

    monkeypatch.setattr(Path, "mkdir", together)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: rf.table(table, f"new/{name}.md"), "ab"))
    assert sorted(path.name for path in Path("new").iterdir()) == ["a.md", "b.md"]
