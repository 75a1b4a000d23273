"""Whatever goes wrong, the exit code tells it from a failed requirement, and nothing is lost."""

import json
import ntpath
import os
import signal
from pathlib import Path

import click
import polars as pl
import pytest
from oracle import FOUR, binary

import rocframe as rf
from rocframe._cli import cli
from rocframe._spec import run

HEAD = "version: 1\ninputs: [p.csv]\ntruth: y\nscore: s\n"
APPLY = ("-m", "rocframe", "apply", "s.yaml")


@pytest.fixture(autouse=True)
def files(here):
    FOUR.write_csv("p.csv")
    Path("s.yaml").write_text(HEAD + "outputs: [{show: metrics, path: a.csv}, {show: roc, path: b.csv}]")


def listed():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("arguments", [APPLY, ("-m", "rocframe", "--help"), ("-m", "rocframe", "init", "p.csv")])
def test_standard_output_on_a_full_disk(python, arguments):
    with Path("/dev/full").open("wb") as full:
        done = python(*arguments, stdout=full)
        assert (done.returncode, done.stderr) == (2, b"cannot write the output: No space left on device\n")
        assert python(*arguments, stdout=full, stderr=full).returncode == 2


@pytest.mark.parametrize("error", [KeyError("x"), EOFError(), MemoryError(), pl.exceptions.PanicException("x")])
def test_an_unforeseen_error(command, monkeypatch, error):
    def fail(*_):
        raise error

    Path("a.csv").write_text("earlier")
    before = listed()
    monkeypatch.setattr(run, "data_content", fail)
    result = command("apply", "s.yaml")
    assert (result.exit_code, listed(), result.stderr.count("\n")) == (2, before, 1)


@pytest.mark.parametrize("earlier", [["a.csv", "b.csv"], ["b.csv"]])
def test_a_locked_output_keeps_all_earlier_ones(command, monkeypatch, earlier):
    def replace(source, target, real=os.replace):
        if Path(target).name == "b.csv":
            raise PermissionError(13, "Access is denied")
        real(source, target)

    for name in earlier:
        Path(name).write_text("earlier")
    before = listed()
    monkeypatch.setattr(os, "replace", replace)
    result = command("apply", "s.yaml")
    assert (result.exit_code, listed()) == (2, before)
    assert "b.csv: Access is denied; close any program" in result.stderr


def test_no_output_replaces_an_input(command):
    FOUR.reverse().write_csv("b.csv")
    content, before = Path("b.csv").read_bytes(), listed()
    for arguments in (["--input", "-"], ["--input", "b.csv"]):
        assert "b.csv would overwrite an input" in command("apply", "s.yaml", *arguments, input=content).stderr
    assert listed() == before
    Path("s.yaml").write_text(HEAD + "outputs: [{show: metrics, path: p.csv}]")
    assert "p.csv would overwrite an input" in command("apply", "s.yaml", "--input", "b.csv").stderr


HANG_UP = """
import os, signal
from rocframe._cli import main
from rocframe._engine.partitions import ranges
ranges._class_totals = lambda *_, **__: os.kill(os.getpid(), signal.SIGHUP)
main()
"""


def test_a_closed_terminal_leaves_no_scratch_files(python, here):
    Path("scratch").mkdir()
    done = python(
        *("-c", HANG_UP, "apply", "s.yaml", "--memory", "1MB", "--input", "-"),
        input=binary(0, 500).write_csv().encode(),
        env={"TMPDIR": str(here / "scratch")},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    )
    assert (done.returncode, list(Path("scratch").iterdir())) == (130, [])


def test_a_spec_from_json_dump():
    FOUR.rename({"s": "s🙂"}).write_csv("p.csv")
    spec = {"version": 1, "inputs": "p.csv", "truth": "y", "score": "s🙂", "direction": {"s🙂": "lower"}}
    Path("s.yaml").write_text(json.dumps(spec | {"manifest": "m.json"}))
    assert rf.apply("s.yaml")["metrics"].select("predictor", "value").row(0) == ("s🙂", 0.25)


def test_windows_drives(command, monkeypatch):
    monkeypatch.setattr(os.path, "relpath", lambda path, start=".": ntpath.relpath("D:/data", "C:/work"))
    Path("s.yaml").write_text(HEAD + "manifest: m.json\noutputs: [{show: metrics, path: a.csv}]")
    assert command("apply", "s.yaml").exit_code == command("status", "s.yaml").exit_code == 0


def test_windows_wildcards(monkeypatch, capsys):
    Path("p").mkdir()
    for name in "ab":
        FOUR.write_csv(f"p/{name}.csv")
    monkeypatch.setattr(click.core, "os", type("Windows", (), {**vars(os), "name": "nt"}))
    monkeypatch.setattr("sys.argv", ["rocframe", "apply", "*.yaml", "--input", "p/*.csv"])
    with pytest.raises(SystemExit) as ended:
        cli.main()
    assert (ended.value.code, pl.read_csv("a.csv")["n"][0]) == (0, 8)


def test_windows_code_page(python):
    FOUR.rename({"s": "größe_中"}).write_csv("p.csv")
    legacy = {"PYTHONIOENCODING": "cp1252"}
    Path("s.yaml").write_bytes(python("-m", "rocframe", "init", "p.csv", env=legacy).stdout.partition(b"outputs")[0])
    assert "größe_中" in python(*APPLY, env=legacy).stdout.decode()


@pytest.mark.parametrize(
    ("content", "keys", "phrase"),
    [
        ("y,s\n0,0\n1,0\n", "score: s", "never tells rows apart"),
        ("y,s,g\n" + "0,0,a\n1,0,a\n0,1,b\n1,2,b\n" * 5, "score: s\nby: g", "s (in 1 of 2 groups)"),
        ("y,s,g\n0,0,North\n1,1,north\n", "score: s\nby: g", "letter case or spacing: North, north"),
        ("y,p_a,p_b,p_c\na,.8,.1,.1\nb,.2,.7,.1\n", "score: p_{class}", "No row is of the class c"),
        ("y,p_0,p_1,p_max\n0,.9,.1,.9\n1,.2,.8,.8\n", "score: p_{class}", "the labels are numbers: p_max"),
        ("y,p\n1:up,1:up\n2:no,2:no\n1:?,1:?\n", "prediction: p", "looks like a missing value: 1:?"),
    ],
)
@pytest.mark.parametrize("flags", [[], ["--memory", "1MB"]])
@pytest.mark.slow
def test_what_is_suspect_is_told(command, content, keys, phrase, flags):
    Path("p.csv").write_text(content)
    Path("s.yaml").write_text(HEAD.replace("score: s", keys) + "outputs: [{show: report, path: r.html}]")
    result = command("apply", "s.yaml", *flags)
    assert result.exit_code == 0
    assert phrase in result.output
    assert phrase in Path("r.html").read_text()


def test_a_sound_input_gets_no_warning(command):
    assert "warning" not in command("apply", "s.yaml").output


def test_a_format_that_cannot_keep_the_budget_says_so(command):
    binary(0, 3000).write_json("p.json")
    assert "Read whole" in command("apply", "s.yaml", "--input", "p.json", "--memory", "1MB").stderr
    assert "Read whole" not in command("apply", "s.yaml", "--input", "p.json", "--memory", "1GB").stderr
