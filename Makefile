VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
LOGS ?= testdata/logs
TESTFLAGS ?=
SIM_DIR ?= build/sim
MAKE_LOGS ?= ../shared/tools/make-logs
BENCH_DIR ?= build/bench
# go-nvml wraps functions that NVML has deprecated, and gcc would warn of each.
export CGO_CFLAGS ?= -O2 -g -Wno-deprecated-declarations
# Go's ./... leaves testdata out.
PACKAGES := ./... ./testdata/sim ./testdata/bench
COLLECTIVES := all_reduce all_gather reduce_scatter alltoall broadcast reduce sendrecv gather scatter hypercube
SIMULATED := $(COLLECTIVES:%=%_perf) $(foreach verb,send write read,ib_$(verb)_bw ib_$(verb)_lat) python3

.PHONY: build run test bench lint sim clean

build:
	CGO_ENABLED=1 go build -trimpath -ldflags '-X main.version=$(VERSION)' -o bin/fabricbench ./cli/fabricbench

# Needs neither Slurm nor a GPU. The path travels as a variable, so that it may hold any character.
run: export LOGS_PATH := $(patsubst ~/%,$(HOME)/%,$(value LOGS))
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
	go run ./testdata/bench bin/fabricbench "$(MAKE_LOGS)" "$(BENCH_DIR)"

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet $(PACKAGES)
	golangci-lint run $(PACKAGES)
	cd testdata/dockerfile-lint && go vet . && golangci-lint run .
	shellcheck .ci/run testdata/logs/regenerate testdata/with-hosts testdata/make-node testdata/add-rails sbatch/*/*.sh sbatch/hooks/hooks.conf sbatch/internal/nodes/*.sh

# The simulated benchmark programs, for a Slurm without GPUs.
sim:
	go build -o "$(SIM_DIR)/sim" ./testdata/sim
	@for name in $(SIMULATED); do ln -sf sim "$(SIM_DIR)/$$name"; done

clean:
	rm -rf bin build
