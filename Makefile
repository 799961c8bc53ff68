PYTHON ?= python3
BIN := .venv/bin

# The tests start Python hundreds of times, and each start would compile trtview again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-quick test-install lint bench animation examples

# The environment sees the system's packages, so that `make demo` finds a TensorRT that is installed there.
$(BIN)/trtview: pyproject.toml setup.py $(wildcard trtview/inject/*.[ch] trtview/inject/stand_in/*.[ch])
	$(PYTHON) -m venv --system-site-packages .venv
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/dev-installed: $(BIN)/trtview
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@

demo: $(BIN)/trtview
	$(BIN)/trtview demo

test: .venv/dev-installed
	$(BIN)/python -m pytest -m 'not install and not gpu' --numprocesses auto --maxprocesses 4
	$(BIN)/python -m pytest -m gpu --quiet

test-quick: .venv/dev-installed
	$(BIN)/python -m pytest -m 'not install and not gpu and not slow' --numprocesses auto --maxprocesses 4

test-install: .venv/dev-installed
	$(BIN)/python -m pytest -m install -rs --numprocesses 2

lint: .venv/dev-installed
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.3.8 ci --error-on-warnings

bench: .venv/dev-installed
	$(BIN)/python -m benchmarks

animation: .venv/dev-installed
	$(BIN)/python -m benchmarks.animation

examples: .venv/dev-installed
	$(BIN)/python -m tests.release.examples
