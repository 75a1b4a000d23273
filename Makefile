PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-slow test-oldest test-rt64 lint bench schema gallery

demo: $(VENV)/with-excel
	$(BIN)/rocframe apply specs/demo.yaml

test: $(VENV)/with-test
	$(BIN)/pytest -n auto -m "not slow"

test-slow: $(VENV)/with-test
	$(BIN)/pytest -n auto -m slow

# All tests, on the lowest version of each dependency that pyproject.toml admits.
test-oldest: $(VENV)/with-lint
	$(PYTHON) -m venv $(VENV)-oldest
	$(BIN)/python .ci/oldest.py > $(VENV)-oldest/constraints.txt
	$(VENV)-oldest/bin/pip install -q -c $(VENV)-oldest/constraints.txt -e ".[test]"
	$(VENV)-oldest/bin/pytest -n auto

# Some of the tests, on the runtime of Polars that counts rows in 64 bits.
test-rt64: $(VENV)/with-test
	$(BIN)/pip install -q --no-deps --upgrade --target $(VENV)-rt64 \
		"polars-runtime-64==$$($(BIN)/python -c 'import polars; print(polars.__version__)')"
	PYTHONPATH=$(VENV)-rt64 $(BIN)/python -c "import polars; assert polars.get_index_type() == polars.UInt64"
	PYTHONPATH=$(CURDIR)/$(VENV)-rt64 $(BIN)/pytest -n auto tests/engine/test_ranking.py \
		tests/metrics/test_catalog.py::test_lazy_equals_eager tests/engine/test_partitions.py::test_equal_to_in_memory

lint: $(VENV)/with-lint $(VENV)/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/with-bench
	$(BIN)/python benchmarks/run.py $(BENCH)

schema: $(VENV)/with-test
	$(BIN)/python -c "from rocframe._spec.schema import json_schema; print(json_schema(), end='')" > src/rocframe/spec.schema.json

gallery: $(VENV)/with-test
	$(BIN)/python tools/manual.py

$(VENV)/with-%: pyproject.toml
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e ".[$*]"
	touch $@
