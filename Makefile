PYTHON ?= python3
BIN := .venv/bin
ENV := .venv/installed

.PHONY: bytecode demo test e2e lint generate config golden bench soak fuzz kernels lock
.PHONY: release wheel chart image version
.NOTPARALLEL:

# The folder that holds the programs of these conda-forge packages.
fetched = $$($(BIN)/python -c 'import sys, netsteward.demo.binaries as it; print(it.fetch(*sys.argv[1:]))' $(1))

demo: $(ENV)  ## A local control plane with the manager and samples, until Ctrl-C
	$(BIN)/netsteward demo

test: bytecode  ## Unit and integration tests; each worker has a control plane of its own
	$(BIN)/pytest -q -n 3 --dist loadfile $(ARGS)

e2e: bytecode  ## Tests on real nodes and a real kernel; needs root, and says what else
	$(BIN)/python -m tests.e2e.harness.machine
	$(BIN)/pytest -q -n 3 --dist loadgroup tests/e2e $(ARGS)

soak: MINUTES ?= 20
soak: SEEDS ?= $(shell seq -s , 4 23)
soak: $(ENV)  ## Long outages, flat memory under random faults, and many histories of the whole system; needs root
	SOAK_MINUTES=$(MINUTES) $(BIN)/pytest -q -rP tests/integration -k 'random_history or goes_down or mix_of_tenants'
	SYSTEM_SEEDS=$(SEEDS) SYSTEM_ROUNDS=4 $(BIN)/pytest -q tests/e2e/system

kernels: RELEASES ?= bullseye bookworm
# Left out: what needs the network, and what is slow there and owes little to the kernel.
kernels: TESTS ?= tests/e2e/firewall/test_*packets.py -k 'not (each_nft or chain or flood)'
kernels: $(ENV)  ## The agent's packet tests on Debian's Linux 5.10 and 6.1, emulated; needs root, mmdebstrap and qemu-system-x86
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -qq --collect-only $(TESTS)  # compiles, which is slow there
	set -e; for name in $(RELEASES); do tests/kernels/run.sh $$name $(BIN)/pytest -q $(TESTS); done

fuzz: $(ENV)  ## Coverage-guided fuzzing of the DNS parser, for a minute
	$(BIN)/pip install -q --disable-pip-version-check atheris==3.0.0
	$(BIN)/python -m tests.fuzz.wire -max_total_time=60

bench: ONLY ?= dns footprint fanout nft names egress relay commands
bench: bytecode  ## The figures of docs/performance.md; needs root, dnsperf, unbound, haproxy, nginx (with stream), wrk, curl and nftables
	set -e; for name in $(ONLY); do $(BIN)/python -m bench.$$name; done
	$(BIN)/python -m docs.generate.performance

generate: config  ## Everything that is derived from the code: config/, docs/reference/ and the tables of docs/performance.md
	$(BIN)/python -m docs.generate

config: $(ENV)
	$(BIN)/python -m netsteward.install.kustomize

golden: $(ENV)  ## Refresh the golden files; read the diff
	$(BIN)/python -m tests.golden

lint: $(ENV)  ## Style, types, import layers and the workflow
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	PATH="$(call fetched,actionlint==1.7.12 shellcheck==0.11.0):$$PATH" actionlint .github/workflows/*

override VERSION := $(shell sed -n 's/^__version__ = "\(.*\)"$$/\1/p' netsteward/__init__.py)
DIST = dist
# The image's name without a tag. The packaged chart pulls from there by default.
REPOSITORY = netsteward
BUILDER = docker build
# Empty for the Dockerfile's own base image.
BASE =
HELM = $(call fetched,kubernetes-helm==3.19.0)/helm

release: config wheel chart image  ## The wheel and the chart in dist/, and the image, all of netsteward.__version__

wheel: $(ENV)
	$(BIN)/python -m hatchling build --target wheel --directory "$(DIST)"

chart: $(ENV)
	set -e; copy=$$(mktemp -d); trap 'rm -r "$$copy"' EXIT; \
	cp -R config/chart/. LICENSE "$$copy"; \
	sed 's|^  repository: .*|  repository: "$(REPOSITORY)"|' config/chart/values.yaml >"$$copy/values.yaml"; \
	"$(HELM)" template "$$copy" >/dev/null; \
	"$(HELM)" package "$$copy" --destination "$(DIST)"

image:
	$(BUILDER) $(BASE:%=--build-arg=BASE=%) --label=org.opencontainers.image.version=$(VERSION) --tag=$(REPOSITORY):$(VERSION) .

version:
	@echo $(VERSION)

bytecode: $(ENV)  # as in the image: the tests start hundreds of processes, which may not write it
	$(BIN)/python -m compileall -q api controllers dataplane manager netsteward

COMPILE := uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
lock:  ## Pin the dependencies again; needs uv
	$(COMPILE) --group dev -o requirements/dev.txt
	$(COMPILE) -c requirements/dev.txt --no-emit-package py-rattler -o requirements/image.txt

$(ENV): pyproject.toml requirements/dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "netsteward needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --disable-pip-version-check -r requirements/dev.txt
	$(BIN)/pip install -q --disable-pip-version-check --no-deps --no-build-isolation -e .
	touch $@
