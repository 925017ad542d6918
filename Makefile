# Every target sets up .venv first, if it has to. Without make, see docs/running.md.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lab lint browser test-notebooks

run: .venv/.ready
	$(BIN)/python -m octlib run

test: .venv/.ready
	$(BIN)/python -m pytest --numprocesses 2

test-notebooks: .venv/.ready
	$(BIN)/python -m pytest --numprocesses 2 tests/notebooks

browser: .venv/.ready
	$(BIN)/python -m pytest tests/browser

lab: .venv/.ready
	$(BIN)/python -m jupyterlab notebooks

lint: .venv/.ready
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/lint-imports --no-cache

.venv/.ready: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "octlib needs Python 3.11+: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev,lab,heidelberg]"
	touch $@
