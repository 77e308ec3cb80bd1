# Each target builds the environment that it needs. docs/development.md describes them.
PYTHON ?= python3
OUT ?= results
DATA ?=
QUICK ?=
TESTS ?=

BIN := .venv/bin
PYTEST := pytest -q -n auto
NO_SKIPS := -p tests.kernels.no_skips
WITH_DATA := $(if $(DATA),--data "$(DATA)")

# The newest CUDA that the driver runs, as "12" or "13". Empty without a driver.
DRIVER_CUDA := $(shell nvidia-smi 2>/dev/null | sed -n 's/.*CUDA[A-Z ]*Version: *\([0-9]*\).*/\1/p' | head -n 1)
CUDA := $(if $(filter-out 10 11,$(DRIVER_CUDA)),$(if $(filter 12,$(DRIVER_CUDA)),12,13))

# The kernel layers need Linux. CI may not leave them out.
KERNEL_LAYERS := $(if $(CI)$(filter Linux,$(shell uname -s)),test-kernels,no-kernel-layers)

.PHONY: test lint test-python test-kernels test-lowest no-kernel-layers demo docs gpu-check docker-check bench reproduce

test: lint test-python $(KERNEL_LAYERS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-python: .venv/.dev
	$(BIN)/$(PYTEST) -m "not kernels and not emulated"

# A sanitizer aborts the process, so its report must not sit in pytest's capture.
test-kernels: .venv/.dev
	$(BIN)/$(PYTEST) $(NO_SKIPS) -m "kernels and not emulated"
	$(BIN)/python -m tests.emulator $(PYTEST) $(NO_SKIPS) --capture=sys -m emulated

test-lowest: .venv-lowest/.test
	.venv-lowest/bin/$(PYTEST) -m "not kernels and not emulated and not gpu" $(TESTS)

no-kernel-layers:
	@echo "The CUDA kernels were not tested: NVRTC and the emulator need Linux."

demo: .venv-demo/.cuda$(CUDA)
	.venv-demo/bin/python examples/demo.py

docs: .venv/.docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/docs
	@echo "Open build/docs/README.html"

gpu-check: .venv-gpu/.cuda$(CUDA)
	.venv-gpu/bin/python -m bench.gpu_check --out "$(OUT)"

docker-check: .venv/.docker
	$(BIN)/python docker/check.py

bench: .venv/.bench
	$(BIN)/python -m bench.speed.fast_smote $(WITH_DATA)
	$(BIN)/python -m bench.speed.neighbors $(WITH_DATA)
	$(BIN)/python -m bench.speed.neighbors --ties
	$(BIN)/python -m bench.speed.leaf_speed
	$(BIN)/python -m bench.speed.cleaning $(WITH_DATA)
	$(BIN)/python -m bench.speed.tables
	$(BIN)/python -m bench.scale.memory
	$(BIN)/python -m bench.speed.everything

reproduce: .venv/.bench
	$(BIN)/python -m bench.reproduce --out "$(OUT)/reproduce" $(WITH_DATA) $(if $(QUICK),--quick)

# Installs $(1) in the target's folder. The target is a stamp, so a failed install is retried.
define install
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("gpusmote needs Python 3.11 or later: run make with PYTHON=python3.11")'
	test -x $(@D)/bin/pip || $(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --editable $(1)
	touch $@
endef

.venv/.dev: pyproject.toml
	$(call install,".[dev]")

.venv/.bench: .venv/.dev
	$(call install,".[bench]")

.venv/.docs: pyproject.toml
	$(call install,".[docs]")

.venv/.docker: pyproject.toml
	$(call install,".[docker-check]")

# pip cannot choose the lowest versions, and uv can. A fresh folder keeps nothing newer.
.venv-lowest/.test: pyproject.toml
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check uv
	$(@D)/bin/uv pip install --quiet --python $(@D) --resolution lowest-direct --editable ".[test]"
	touch $@

COMMA := ,
DEMO_EXTRAS := .[demo$(if $(CUDA),$(COMMA)cuda$(CUDA))]

.venv-demo/.cuda$(CUDA): pyproject.toml
	$(call install,"$(DEMO_EXTRAS)")

GPU_EXTRAS := .[gpu-check,cuda$(CUDA)]
# From 2.11, PyPI's torch is built for CUDA 13.
GPU_TORCH := $(if $(filter 12,$(CUDA)),torch<2.11,torch>=2.11)

.venv-gpu/.cuda$(CUDA): pyproject.toml
	@test -n "$(CUDA)" || { echo "gpu-check needs an NVIDIA driver for CUDA 12 or later."; exit 1; }
	$(call install,"$(GPU_EXTRAS)" "$(GPU_TORCH)")
