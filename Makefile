PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

SCALE ?= laptop
RESULTS ?= multirun
OUTPUTS := robust-table-1 robust-table-2 robust-table-3 robust-table-4 robust-fig-1 \
	robust-certified robust-tradeoff

.PHONY: help install demo test lint bench $(OUTPUTS)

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

bench: $(INSTALLED) ## Time greedy flips, structure learning and the exact search
	$(BIN)/python -m benchmarks.greedy_flip
	$(BIN)/python -m benchmarks.cutset

robust-table-1: ## The robust paper's Table 1: likelihood of circuits with latent variables
robust-table-2: ## Its Table 2: likelihood of cutset networks, with their exact worst case
robust-table-3: ## Its Table 3: prediction by circuits with latent variables
robust-table-4: ## Its Table 4: prediction by cutset networks
robust-fig-1: ## Its Figure 1: image completion
robust-certified: ## Certified likelihood, beside the best published attacked figures
robust-tradeoff: ## Clean against certified likelihood, as h and lambda vary

# The output is built even if cells failed, and shows them as missing.
$(OUTPUTS): $(INSTALLED)
	@$(BIN)/python run.py experiment=$@ scale=$(SCALE) hydra.sweep.dir=$(RESULTS)/$@/$(SCALE) $(ARGS); \
	status=$$?; $(BIN)/pcbench-report $(RESULTS)/$@/$(SCALE) && exit $$status
