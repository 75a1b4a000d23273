PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-oldest lint bench schema

demo: $(VENV)/with-excel
	$(BIN)/rocframe apply specs/demo.yaml

test: $(VENV)/with-test
	$(BIN)/pytest -n auto

# The tests, on the lowest version of each dependency that pyproject.toml admits.
test-oldest: $(VENV)/with-lint
	$(PYTHON) -m venv $(VENV)-oldest
	$(BIN)/python .ci/oldest.py > $(VENV)-oldest/constraints.txt
	$(VENV)-oldest/bin/pip install -q -c $(VENV)-oldest/constraints.txt -e ".[test]"
	$(VENV)-oldest/bin/pytest -n auto

lint: $(VENV)/with-lint $(VENV)/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/with-bench
	$(BIN)/python benchmarks/run.py

schema: $(VENV)/with-test
	$(BIN)/python -c "from rocframe._spec.schema import json_schema; print(json_schema(), end='')" > src/rocframe/spec.schema.json

$(VENV)/with-%: pyproject.toml
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e ".[$*]"
	touch $@
