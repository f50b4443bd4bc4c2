PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

SCALE ?= laptop
LAUNCHER ?= local
RESULTS ?= multirun
THREADS ?= 1
PEERS := .venv-peers
PACKAGES := 'import sysconfig; print(sysconfig.get_path("purelib"))'
BENCHMARKS := $(addprefix bench-,peers epochs scaling greedy_flip cutset min_norm label_only certify adv_lib pgd start mixed_step mixed_tables own_table busy sweeps imported)
OUTPUTS := $(shell sed -nE 's/^((robust|thesis|study)-[^:]+): .*/\1/p' $(MAKEFILE_LIST))

# The report is built even if cells failed, but not if no sweep began, as in a dry run.
define sweep_and_report
before=$$(grep -hs '"started"' "$(1)/sweep.json"); \
$(BIN)/python run.py experiment=$@ scale=$(SCALE) launcher=$(LAUNCHER) hydra.sweep.dir="'$(1)'" $(ARGS); \
status=$$?; \
[ "$$before" = "$$(grep -hs '"started"' "$(1)/sweep.json")" ] || $(BIN)/pcbench-report "$(1)" || exit; \
exit $$status
endef

.PHONY: help install demo test test-slurm test-kills test-peers lint bench wandb-sync dashboard figures $(BENCHMARKS) $(OUTPUTS)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z].*## / {printf "  make %-21s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

install: $(INSTALLED) ## Create .venv with the tested versions; the other targets do so when needed

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(INSTALLED) ## Sweep both studies on bundled data, and compare the modes
	@$(call sweep_and_report,$(RESULTS)/demo)

# Reordered by their number of tests, the slowest files would come last.
test: $(INSTALLED) ## Run the tests; set PCBENCH_DATA to include those on the published datasets
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses=logical --maxprocesses=8 --dist=loadfile \
	  --no-loadscope-reorder

test-slurm: $(INSTALLED) ## Test launcher=slurm on a private one-node cluster; needs root
	tests/sweep/slurm/with_cluster $(BIN)/python -m pytest tests/sweep/slurm/cluster_checks.py

test-kills: $(INSTALLED) ## Kill sweeps 200 times, and compare their records with an unharmed one's
	KILLS=200 $(BIN)/python -m pytest tests/sweep/test_faults.py -k killed_again_and_again -s

test-peers: $(PEERS)/.installed ## Compare imported circuits with the libraries that made them
	OMP_NUM_THREADS=1 $(PEERS)/bin/python -m pytest tests/circuits/peers/*_checks.py $(ARGS)

lint: $(INSTALLED) ## Check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: ## Run every benchmark, on THREADS threads; leave the machine idle meanwhile
	@$(MAKE) --no-print-directory --jobs=1 $(BENCHMARKS)

bench-peers: $(PEERS)/.installed ## Only the comparison with other libraries; ARGS="rat:dna" narrows it
	OMP_NUM_THREADS=$(THREADS) $(BIN)/python -m benchmarks.compare $(PEERS)/bin/python $(ARGS)

bench-adv_lib bench-imported: $(PEERS)/.installed
	OMP_NUM_THREADS=$(THREADS) $(PEERS)/bin/python -m benchmarks.$(@:bench-%=%) $(ARGS)

$(filter-out bench-peers bench-adv_lib bench-imported,$(BENCHMARKS)): $(INSTALLED)
	OMP_NUM_THREADS=$(THREADS) $(BIN)/python -m benchmarks.$(@:bench-%=%)

# The peers see .venv's packages, so that all run on the same torch; nothing is added to .venv.
$(PEERS)/.installed: $(INSTALLED) $(wildcard benchmarks/peers/*.txt)
	$(BIN)/python -m venv --clear --without-pip $(PEERS)
	$(BIN)/python -c $(PACKAGES) >"$$($(PEERS)/bin/python -c $(PACKAGES))/borrowed.pth"
	$(PEERS)/bin/python -m pip install --requirement benchmarks/peers/requirements.txt
	$(PEERS)/bin/python -m pip install --no-deps --requirement benchmarks/peers/requirements-attacks.txt
	touch $@

wandb-sync: $(INSTALLED) ## Upload the finished W&B runs under RESULTS that are not uploaded yet
	$(BIN)/pcbench-sync "$(RESULTS)" $(if $(ONLINE),--online)

dashboard: $(INSTALLED) ## Create a W&B workspace that compares modes; SWEEP=GROUP narrows it
	$(BIN)/pcbench-dashboard $(if $(SWEEP),--sweep "$(SWEEP)")

figures: ## Every table and figure below, at SCALE=smoke, laptop (the default) or paper
	@$(MAKE) --no-print-directory --keep-going $(filter-out study-certified-%,$(OUTPUTS))

robust-table-1: ## The robust paper's Table 1: likelihood of circuits with latent variables
robust-table-2: ## Its Table 2: likelihood of cutset networks, with their exact worst case
robust-table-3: ## Its Table 3: prediction by circuits with latent variables
robust-table-4: ## Its Table 4: prediction by cutset networks
robust-fig-1: ## Its Figure 1: image completion
robust-certified: ## Certified likelihood, beside the best published attacked figures
robust-tradeoff: ## Clean against certified likelihood, as h and lambda vary

thesis-table-4.1: ## The thesis's Table 4.1: the datasets
thesis-table-4.3: ## Its Table 4.3: accuracy of the image models
thesis-table-5.1: ## Its Table 5.1: t-tests of adversarial distance on tables
thesis-table-C: ## Its Appendix C: accuracy on tables
thesis-table-D: ## Its Appendix D: accuracy on synthetic data
thesis-table-F: ## Its Appendix F: adversarial distance on tables
thesis-fig-3.1: ## Its Figure 3.1: the corruptions of MNIST-C
thesis-fig-5.1: ## Its Figure 5.1: relative accuracy under noise
thesis-fig-5.2: ## Its Figure 5.2: accuracy on MNIST-C
thesis-fig-5.3: ## Its Figure 5.3: accuracy under attack
thesis-fig-5.4: ## Its Figure 5.4: adversarial digits
thesis-fig-5.5: ## Its Figure 5.5: adversarial distance on images
thesis-fig-5.6: ## Its Figure 5.6: the distribution of those distances
thesis-fig-5.7: ## Its Figure 5.7: adversarial distance on tables
thesis-fig-5.8: ## Its Figure 5.8: adversarial distance on synthetic data
thesis-fig-E.1: ## Its Figure E.1: accuracy under noise
thesis-grid-search: ## Its search for the sizes of tabular RAT-SPNs, by validation accuracy
thesis-training-size: ## Adversarial distance on MNIST, as the training set grows

study-defences: ## Five ways to train one classifier, by accuracy, distance and calibration
study-certified: ## Proven accuracy beside the published figures, and how tight the proof is
study-certified-images: ## Only its prototypes on MNIST and Fashion-MNIST
study-certified-tables: ## Only its nine tables, in each mode
study-certified-conv: ## Only its deep circuit on MNIST

$(OUTPUTS): $(INSTALLED)
	@$(call sweep_and_report,$(RESULTS)/$@/$(SCALE))
