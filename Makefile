PYTHON ?= python3
JOBS ?= 2
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)

# SETUP= picks a pinned environment: oldest, stock or newest. Without it, .venv
# gets the PyTorch that a plain install gives, on which stock may not import.
ifneq ($(filter bench bench-large gpu-check compat compat-examples check-upstream,$(MAKECMDGOALS)),)
ifeq ($(VENV)$(TORCH),)
SETUP ?= stock
endif
endif
ifneq ($(filter-out oldest stock newest,$(SETUP)),)
$(error SETUP must be oldest, stock or newest)
endif
VENV ?= .venv$(if $(SETUP),-$(SETUP))
TORCH_ := torch
TORCH_stock := torch==2.13.0
TORCH_newest := torch==2.16.0
TORCH ?= $(TORCH_$(SETUP))

BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
READY := $(VENV)/.ready

.PHONY: help environment install demo bench bench-large gpu-check test test-quick test-oldest contract-table lint work core save check \
	diff export-patch check-upstream compat compat-examples rebase release docs

help: ## List these commands
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/make \1	\2/p' Makefile | expand -t 20

demo: install ## Show each fault on stock and on the fork (DATA=DIR: real sets)
	@$(BIN)/pyg-stable demo $(if $(DATA),--data $(call quote,$(DATA)))

bench: install ## Measure stock, the fork and peers (DATA=, DGL=, PEERS=, ARGS=)
	@$(BIN)/python -m benchmark $(if $(DATA),--data $(call quote,$(DATA))) $(if $(DGL),--dgl $(call quote,$(DGL))) $(if $(PEERS),--peers $(call quote,$(PEERS))) $(ARGS)

bench-large: install ## Measure a graph of 100 million edges on disk (PEERS=)
	@$(BIN)/python -m benchmark.large_graph $(if $(PEERS),--peers $(call quote,$(PEERS))) $(ARGS)

gpu-check: ## Test and measure on a GPU, and write a report (DATA=, UPSTREAM=)
	@nvidia-smi -L 2>/dev/null | grep -q GPU || { echo 'gpu-check: this machine has no NVIDIA GPU.' >&2; exit 1; }
	@$(MAKE) install SETUP=$(SETUP)
	@$(BIN)/python -m benchmark.gpu_check $(if $(DATA),--data $(call quote,$(DATA))) $(if $(UPSTREAM),--upstream $(call quote,$(UPSTREAM)))

test: install ## Run the tests against the built package (ARGS= for pytest)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n $(JOBS) --dist worksteal $(ARGS)

test-quick: ## Run the quick tests alone, in under two minutes
	$(MAKE) test ARGS='--quick $(ARGS)'

test-oldest: ## The same on Python 3.10 and PyTorch 2.5.1, with the extensions
	$(MAKE) test SETUP=oldest

contract-table: install ## Write the tables of both contracts from the suite
	$(BIN)/python test/contract/contract_table.py
	$(BIN)/python test/data_contract/data_table.py

lint: $(READY) ## Run ruff, mypy and clang-format, and compile with no warning
	$(BIN)/ruff check .
	$(BIN)/python -m tools lint
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror torch_geometric/_ops/backends/native/csrc/*/*
	$(BIN)/python -m tools.packaging.native

work: $(READY) ## Lay out the work tree in .work
	@$(BIN)/python -m tools work

core: $(READY) ## Compile the native core in the work tree
	@$(BIN)/python -m tools.packaging.native .work

save: $(READY) ## Save the work tree's commits as patches
	@$(BIN)/python -m tools save

check: $(READY) ## Check the patches
	@$(BIN)/python -m tools check

diff: $(READY) ## Show PATCH=, or the change since COMMIT=, as an ordinary diff
	@$(BIN)/python -m tools diff $(if $(PATCH),--patch $(call quote,$(PATCH))) $(if $(COMMIT),--commit=$(call quote,$(COMMIT)))

export-patch: $(READY) ## Export PATCH= for UPSTREAM=DIR, as files or as BRANCH=
	@$(BIN)/python -m tools export $(call quote,$(UPSTREAM)) $(call quote,$(PATCH)) $(if $(BRANCH),--branch $(call quote,$(BRANCH)))

check-upstream: $(READY) ## Check each patch, or PATCH=, alone on UPSTREAM=DIR
	@$(BIN)/python -m tools check-upstream $(call quote,$(UPSTREAM)) $(PATCH)

compat: install ## Run the tests of UPSTREAM=DIR on stock and on the fork
	@$(BIN)/python -m tools compat $(call quote,$(UPSTREAM)) $(ARGS)

compat-examples: install ## The same for its examples (DATA=DIR, ARGS=)
	$(PIP) install -r requirements-examples.txt
	@$(BIN)/python -m tools examples $(call quote,$(UPSTREAM)) $(call quote,$(DATA)) $(ARGS)

rebase: $(READY) ## Put the patches on a newer base, ONTO=REQUIREMENT or a wheel
	@$(BIN)/python -m tools rebase $(call quote,$(ONTO))

release: $(READY) ## Build and check the sdist and the wheels in build/release
	@$(BIN)/python -m tools release

docs: install ## Build the manual in build/manual
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs build/manual

install: $(READY) ## Build the wheel and install it beside stock
	rm -rf dist
	$(PIP) wheel --no-deps --no-build-isolation --wheel-dir dist .
	$(PIP) install --no-deps --force-reinstall dist/*.whl

environment: $(READY) ## Only set up the environment (SETUP=oldest, stock or newest)

$(READY): requirements-dev.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(INSTALL) $(if $(TORCH),'$(TORCH)') -r requirements-dev.txt
	touch $@

INSTALL = $(PIP) install
# Several gigabytes, which uv unpacks in a fraction of the time.
.venv-newest/.ready: INSTALL = $(PIP) install uv && $(BIN)/uv pip install --quiet --python $(BIN)/python
.venv-newest/.ready: .venv-newest/conda-meta/.created
.venv-oldest/.ready: .venv-oldest/conda-meta/.created

.venv-newest/conda-meta/.created:
	$(call create,.venv-newest,python=3.15 pip)
	touch $@

# The extensions call nothing of Python's, so the builds for 3.11 serve 3.10.
.venv-oldest/conda-meta/.created:
	$(call create,.venv-oldest,python=3.10 'pytorch=2.5.1=cpu*' pip)
	$(call create,.venv-oldest/extensions,python=3.11 'pytorch=2.5.1=cpu*' pytorch_scatter pytorch_sparse pytorch_cluster)
	cp -R .venv-oldest/extensions/lib/python3.11/site-packages/torch_[cs]* .venv-oldest/lib/python3.10/site-packages
	rm -rf .venv-oldest/extensions
	touch $@

define create
@test -n '$(CONDA)' || { echo 'This needs micromamba, mamba or conda on the PATH.' >&2; exit 1; }
rm -rf $(1)
$(CONDA) create --quiet --yes --prefix $(call quote,$(CURDIR)/$(1)) --override-channels --channel conda-forge $(2)
endef

quote = '$(subst ','\'',$(1))'
