# Needs only Python 3.11 or later. Everything is installed into $(VENV), or for
# bench-scorers and bench-search into $(VENV)-scorers and $(VENV)-search, and nowhere else.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PYTEST = $(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadgroup

.PHONY: demo test test-slow lint bench bench-scorers bench-search

demo: $(VENV)/.core
	@mkdir -p demo
	$(BIN)/treespec fit examples/applicants.csv --target approved -o demo/tree.yaml
	$(BIN)/treespec render demo/tree.yaml -o demo/tree.svg
	$(BIN)/treespec export demo/tree.yaml --to python -o demo/tree.py
	$(BIN)/treespec predict demo/tree.yaml examples/applicants.csv -o demo/predictions.csv
	$(BIN)/treespec rules demo/tree.yaml

test: $(VENV)/.test
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/.test-slow
	$(PYTEST) -m slow

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ONLY)

bench-scorers:
	$(MAKE) VENV=$(VENV)-scorers $(VENV)-scorers/.bench-scorers
	$(VENV)-scorers/bin/python -m benchmarks.scorers

bench-search:
	$(MAKE) VENV=$(VENV)-search $(VENV)-search/.bench-search
	$(VENV)-search/bin/python -m benchmarks search

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	@touch $@
