# Each target sets up what it needs in $(VENV). They need Python 3.12 or later; the tests also need g++, and a
# Python that cuCIM has a build for.
PYTHON ?= $(firstword $(shell command -v python$(shell cat .python-version)) python3)
VENV ?= .venv
CONSTRAINTS ?= constraints.txt
# Options for pytest, such as: make test ARGS="tests/cli -x -n 0"
ARGS ?=

BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
# The tests hold our calls against these wheels, which are unpacked but not installed.
GPU_WHEELS := "cucim-cu12==26.10.*" "cuml-cu12==26.10.*" "nvidia-nvimgcodec-cu12==0.9.*"
GPU_SOURCES := $(abspath $(VENV))/gpu-sources
# What the tests of the benchmarks use of the bench extra.
BENCH_PACKAGES := onnxruntime platformdirs
# torch and CuPy each need their own release of CUDA's Python packages, so the network's tests have their own environment.
NETWORK_VENV := $(VENV)-network
NETWORK_PINS ?= timm==1.1.0 torch==2.16.0 torchvision==0.29.2

.PHONY: demo test test-network lint wheel-check constraints

demo: $(VENV)/.installed
	$(BIN)/gpucontour demo

test: $(VENV)/.installed-dev
	GPUCONTOUR_GPU_SOURCES="$(GPU_SOURCES)" $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

# The tests that need torch, which is a large download. One of them fetches DINOv2's weights, 88 MB.
test-network: $(NETWORK_VENV)/.installed
	GPUCONTOUR_NETWORK_TESTS=1 $(NETWORK_VENV)/bin/python -m pytest tests/network/test_timm.py $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Builds the sdist and from it the wheel, and runs that outside the checkout.
wheel-check: $(VENV)/.installed-dev
	.ci/check-wheel "$(abspath $(BIN))/python"

# Pins the versions in $(VENV). To upgrade, first empty constraints.txt and name a new VENV.
constraints: $(VENV)/.installed-dev
	{ $(BIN)/python -m pip list --format=freeze --exclude-editable --exclude pip --exclude setuptools; \
	  ls "$(GPU_SOURCES)" | awk -F- '/whl$$/ { gsub("_", "-", $$1); print $$1 "==" $$2 }'; } > $(CONSTRAINTS)
	touch $(VENV)/.installed $(VENV)/.installed-dev

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml $(CONSTRAINTS) | $(BIN)/python
	$(PIP) install --constraint $(CONSTRAINTS) --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml $(CONSTRAINTS) | $(BIN)/python
	$(PIP) install --constraint $(CONSTRAINTS) --editable ".[dev,dask]" $(BENCH_PACKAGES)
ifeq ($(shell uname -s),Linux)
	$(PIP) download --constraint $(CONSTRAINTS) --no-deps --dest "$(GPU_SOURCES)" $(GPU_WHEELS)
endif
	touch $(VENV)/.installed $@

$(NETWORK_VENV)/.installed: pyproject.toml $(CONSTRAINTS)
	$(PYTHON) -m venv $(NETWORK_VENV)
	grep -v '^cuda-' $(CONSTRAINTS) > $(NETWORK_VENV)/constraints.txt
	$(NETWORK_VENV)/bin/python -m pip --disable-pip-version-check --quiet install --no-compile \
	  --constraint $(NETWORK_VENV)/constraints.txt --editable ".[network,dask]" pytest $(NETWORK_PINS)
	touch $@
