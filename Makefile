PACKAGING := cli/fabricbench/packaging
VERSION ?= $(shell $(PACKAGING)/version.sh)
PREFIX ?= /usr/local
ARCHES ?= amd64 arm64
DIST_TOOLS ?= build/tools
BINARY := bin/fabricbench
LINK_FLAGS :=
LOGS ?= testdata/logs
TESTFLAGS ?= -timeout 30m
SIM_DIR ?= build/sim
MAKE_LOGS ?= ../shared/tools/make-logs
BENCH_DIR ?= build/bench
# go-nvml wraps functions that NVML has deprecated, and gcc would warn of each.
export CGO_CFLAGS ?= -O2 -g -Wno-deprecated-declarations
# The linter's cache holds absolute paths, so two checkouts must not share one.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/build/lint-cache
# Go's ./... leaves testdata out.
PACKAGES := ./... ./testdata/sim ./testdata/bench
COLLECTIVES := all_reduce all_gather reduce_scatter alltoall broadcast reduce sendrecv gather scatter hypercube
SIMULATED := $(COLLECTIVES:%=%_perf) $(foreach verb,send write read,ib_$(verb)_bw ib_$(verb)_lat) python3 \
	gpu_burn nvbandwidth dcgmi

# Not every shell expands the tilde in NAME=~/path.
path = $(if $(filter ~ ~/%,$(firstword $(value $1))),$(HOME)$(subst ^~,,^$(value $1)),$(value $1))

.PHONY: build install dist run test bench lint sim clean

# NVML's functions are missing until a driver is loaded, so a toolchain's -z now would end the program at its start.
build:
	@command -v go >/dev/null || { echo 'Building needs Go 1.26 or later on the PATH. If sudo hides it, run make first.' >&2; exit 1; }
	@eval "set -- $$(go env CC)"; command -v "$$1" >/dev/null || { echo "Building needs a C compiler, and $$1 is not on the PATH." >&2; exit 1; }
	CGO_ENABLED=1 go build -trimpath -buildvcs=false -ldflags '$(LINK_FLAGS) -X main.version=$(VERSION) -extldflags=-Wl,-z,lazy' -o $(BINARY) ./cli/fabricbench

# sudo hides Go, so without it a binary that is newer than its sources will do.
install: export INSTALL_PREFIX := $(call path,PREFIX)
install: export INSTALL_DESTDIR := $(call path,DESTDIR)
install:
	@if command -v go >/dev/null || ! test -x $(BINARY) || test -n "$$(find go.* cli collector containers sbatch templates -newer $(BINARY))"; \
	then $(MAKE) --no-print-directory build; fi
	@stage=$$(mktemp -d) && trap 'rm -rf "$$stage"' EXIT && $(PACKAGING)/stage.sh $(BINARY) "$$stage" && \
	PREFIX=$$INSTALL_PREFIX DESTDIR=$$INSTALL_DESTDIR bash "$$stage/install.sh"

# The first time, fetches nfpm and a compiler for each of ARCHES into DIST_TOOLS.
dist: build
	@VERSION='$(VERSION)' ARCHES='$(ARCHES)' DIST_TOOLS='$(call path,DIST_TOOLS)' $(PACKAGING)/dist.sh

# Needs neither Slurm nor a GPU. The path travels as a variable, so that it may hold any character.
run: export LOGS_PATH := $(call path,LOGS)
run: build
	@rm -rf build/run
	bin/fabricbench render nccl-tests -o build/run
	bin/fabricbench collect --db build/run/fabricbench.db -- "$$LOGS_PATH"
	bin/fabricbench report --db build/run/fabricbench.db

# Submits jobs only if FABRICBENCH_TEST_SLURM=1.
test:
	go test $(TESTFLAGS) ./...

# Writes 3 GB of logs the first time.
bench: build
	go run ./testdata/bench bin/fabricbench "$(MAKE_LOGS)" "$(BENCH_DIR)" $(BENCH_CASES)

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet $(PACKAGES)
	golangci-lint run $(PACKAGES)
	cd testdata/dockerfile-lint && go vet . && golangci-lint run .
	shellcheck $(filter-out %.jq,$(wildcard .ci/*)) \
		$(PACKAGING)/*.sh $(PACKAGING)/*.bash testdata/logs/regenerate testdata/with-hosts testdata/left-on-hosts \
		testdata/rack/nvidia-imex-ctl \
		testdata/make-node testdata/make-image testdata/as-user testdata/add-rails testdata/databases/create \
		testdata/standins/docker testdata/standins/enroot testdata/standins/unpack testdata/standins/clusters/* \
		containers/scripts/*.sh templates/targets/lib/*.sh \
		sbatch/*/*.sh sbatch/hooks/hooks.conf sbatch/internal/*/*.sh testdata/kubernetes/cluster/*

# The simulated benchmark programs, for a Slurm without GPUs.
sim:
	go build -o "$(SIM_DIR)/sim" ./testdata/sim
	@for name in $(SIMULATED); do ln -sf sim "$(SIM_DIR)/$$name"; done

clean:
	rm -rf bin build dist
