# Each target sets up what it needs in .venv. Only Python 3.15 and make are required.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint wheel generated bench paper labelled

run: $(VENV)/has-base  ## Classify the bundled MUTAG molecules
	$(BIN)/gbs-runner run configs/mutag.yaml

test: $(VENV)/has-dev
	$(BIN)/pytest -q -n auto $(ARGS)

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: $(VENV)/has-dev  ## Install the wheel and a git URL, and run each outside the checkout
	bash .ci/check-wheel $(abspath $(BIN))

generated: $(VENV)/has-base  ## After a change to a settings model
	$(BIN)/gbs-runner schema > gbs_runner/pipeline/gbs-runner.schema.json
	$(BIN)/gbs-runner schema --markdown > docs/config.md

bench: $(VENV)/has-bench  ## Time everything beside its peers; ARGS="samplers exact" picks groups
	$(BIN)/python -m benchmarks $(ARGS)

# The tables of docs/results.md. DATA=folder names the TU datasets' folder; without it they are downloaded.
TABLE = $(BIN)/gbs-runner table configs/paper $(if $(DATA),--data-dir "$(DATA)")

paper: $(VENV)/has-base
	$(TABLE) $(ARGS)

labelled: $(VENV)/has-base  ## Emptied blocks leave every choice to the recipe
	$(TABLE) --displacement 0 --set 'features={kind: labelled}' --set 'embedding={}' --set 'model={}' \
		--set 'evaluation.baselines=[wl, wl_minmax, control]' $(ARGS)

# uv installs, since pip obeys the stale cap on Python in the metadata of GraKeL, which the tests compare with.
INSTALL = $(BIN)/uv pip install -q --compile-bytecode --python $(BIN)/python

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Python 3.15 is needed: make PYTHON=python3.15")'
	$(PYTHON) -m venv --clear $(VENV)
	$(BIN)/pip install -q uv

$(VENV)/has-base: pyproject.toml | $(BIN)/uv
	$(INSTALL) -e .
	$(BIN)/python -m compileall -q gbs_runner
	touch $@

$(VENV)/has-%: pyproject.toml | $(BIN)/uv
	$(INSTALL) -e ".[$*]"
	$(BIN)/python -m compileall -q gbs_runner
	touch $@ $(VENV)/has-base
