import io
import sys

import pytest
from oracle import binary

import rocframe as rf
from rocframe._engine import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "patience", "setting", "shown"),
    [(Terminal, 0, "", True), (Terminal, 60, "", False), (Terminal, 0, "0", False), (io.StringIO, 0, "", False)],
)
def test_long_work_shows_a_line_to_someone_who_watches(monkeypatch, stream, patience, setting, shown):
    monkeypatch.setattr(progress, "_PATIENCE", patience)
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setenv("ROCFRAME_PROGRESS", setting)
    rf.auc(binary(0), "y", "s", ci="bootstrap", resamples=20)
    line = "Resampling: 100%, about 0 s left"
    assert sys.stderr.getvalue() == (f"{line}\r{' ' * len(line)}\r" if shown else "")
