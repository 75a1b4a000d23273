"""Files of SPSS and Stata give what the same rows give from CSV, or an error that names the cause."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import rocframe as rf

pytestmark = pytest.mark.usefixtures("here")
LABELS = {0: "No", 1: "Yes", 9: "Not assessed"}
CODES = pd.DataFrame({"y": [0, 0, 1, 1], "p": [0, 1, 1, 1], "site": [1, 2, 1, 2]})


def accuracy(inputs, **keys):
    spec = {"version": 1, "inputs": inputs, "truth": "y", "prediction": "p", "metrics": "accuracy"} | keys
    return rf.apply(spec)["metrics"].select("value", "n").rows()


def test_a_float_of_stata_is_the_number_that_was_typed():
    rows = pd.DataFrame({"y": [0, 0, 1, 1, 1], "s": np.float32([0.1, 0.3, 0.7, 0.9, -99.9]), "dose": np.float32(0.1)})
    rows.to_stata("r.dta")
    rows.to_csv("r.csv", index=False)
    inputs = [{"path": path, "missing_values": [-99.9]} for path in ("r.dta", "r.csv")]
    keys = {"prediction": [], "score": "s", "threshold": 0.7, "missing": "drop", "where": {"dose": 0.1}}
    assert accuracy(inputs[:1], **keys) == [(1, 4)]
    assert accuracy(inputs, by="dose", **keys) == [(1, 8)]


def test_missing_values_name_a_code_that_has_a_label():
    rows = pd.DataFrame({"y": [0, 1, 9], "p": [0, 1, 0]})
    pyreadstat.write_sav(rows, "r.sav", variable_value_labels={"y": LABELS, "p": LABELS})
    for gap in (9, "Not assessed"):
        assert accuracy([{"path": "r.sav", "missing_values": [gap]}], missing="drop") == [(1, 2)]


@pytest.mark.parametrize(
    ("labels", "others", "keys", "message"),
    [
        ({"y": {1: "Case"}}, [], {}, "column 'p' holds the code 1, which column 'y' of r.sav labels 'Case'"),
        ({"y": LABELS, "p": LABELS}, ["r.csv"], {}, "r.csv: column 'y' holds the code 0"),
        ({"site": {1: "North"}}, ["r.csv"], {"by": "site"}, "r.csv: column 'site' holds the code 1"),
    ],
)
def test_a_label_never_meets_its_bare_code(labels, others, keys, message):
    pyreadstat.write_sav(CODES, "r.sav", variable_value_labels=labels)
    CODES.to_csv("r.csv", index=False)
    with pytest.raises(rf.DataError, match=f"{message}.*`value_labels: false`"):
        accuracy(["r.sav", *others], **keys)
    wanted = [value for value, _ in accuracy("r.csv", **keys)]
    assert [value for value, _ in accuracy([{"path": "r.sav", "value_labels": False}, *others], **keys)] == wanted


def test_files_may_give_one_label_different_codes():
    pyreadstat.write_sav(CODES, "a.sav", variable_value_labels=dict.fromkeys("yp", LABELS))
    pyreadstat.write_sav(CODES + 1, "b.sav", variable_value_labels={name: {1: "No", 2: "Yes"} for name in "yp"})
    assert accuracy(["a.sav", "b.sav"]) == [(0.75, 8)]


def test_a_labelled_key_is_not_joined_to_its_codes():
    pyreadstat.write_sav(CODES, "r.sav", variable_value_labels={"site": {1: "North"}})
    pd.DataFrame({"site": [1, 2], "region": ["a", "b"]}).to_csv("sites.csv", index=False)
    with pytest.raises(rf.DataError, match=r"sites\.csv: column 'site' holds the code 1"):
        accuracy("r.sav", by="region", join={"inputs": "sites.csv", "on": "site"})
