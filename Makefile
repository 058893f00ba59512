PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmarks

demo: .venv/installed  ## Train on the bundled example, score it, and classify a few sentences
	$(BIN)/sentcnn train examples/support/train.csv --test examples/support/test.csv -o support.sentcnn
	$(BIN)/sentcnn explain support.sentcnn \
		"My parcel has been stuck at the depot since Monday" \
		"You charged my card twice this month" \
		"The app crashes whenever I open my basket"

test: .venv/installed-dev
	$(BIN)/python -m pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/installed-benchmarks  ## Needs SENTCNN_DATA; see docs/performance.md
	$(BIN)/python benchmarks/speed.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
