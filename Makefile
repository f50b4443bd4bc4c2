PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: help install demo test lint bench

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z].*## / {printf "  make %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

install: $(INSTALLED) ## Create .venv with the tested versions; the other targets do so when needed

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(INSTALLED) ## Sweep both studies on bundled data, and compare the modes
	$(BIN)/python run.py experiment=demo
	@$(BIN)/pcbench-report multirun/demo

test: $(INSTALLED) ## Run the tests; set PCBENCH_DATA to include those on the published datasets
	$(BIN)/python -m pytest

lint: $(INSTALLED) ## Check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(INSTALLED) ## Time a greedy flip against a forward pass
	$(BIN)/python -m benchmarks.greedy_flip
