# Every target does its own set-up, in a local environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
KERNELS := $(wildcard $(addprefix src/rankgauge/_core/kernels/*.,pyx pxi h))
HEAVY := slow or spark or torch or browser
# The tests start many processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all test-installs test-asan lint docs clean

demo: $(VENV)/.package
	$(BIN)/python examples/demo.py demo

test: $(VENV)/.tools
	$(BIN)/python -m pytest --numprocesses=auto --dist=worksteal -m "not ($(HEAVY))" $(ARGS)

# The Spark tests share one session, which has threads of its own, so they run in one process.
test-all: test $(VENV)/.large
	$(BIN)/python -m pytest --numprocesses=auto --dist=loadgroup -m "$(HEAVY)" $(ARGS)

test-installs: $(VENV)/.tools
	bash tests/installs.sh $(BIN)/python

test-asan: $(VENV)/.tools
	bash tests/asan.sh $(BIN)/python

lint: $(VENV)/.tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.tools
	$(BIN)/python docs/write_metrics.py
	$(BIN)/python docs/write_api.py
	$(BIN)/mkdocs build --strict

clean:
	rm -rf build demo .venv .venv-* src/*.egg-info src/rankgauge/_core/kernels/native.c src/rankgauge/_core/kernels/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.package: pyproject.toml setup.py $(KERNELS) | $(BIN)/python
	$(PIP) --constraint requirements/dev.txt --editable ".[report]"
	@touch $@

$(VENV)/.tools: requirements/dev.txt $(VENV)/.package
	$(PIP) --requirement requirements/dev.txt
	@touch $@

$(VENV)/.large: requirements/large.txt $(VENV)/.tools
	$(PIP) --constraint requirements/dev.txt --requirement requirements/large.txt
	@touch $@

include peers.mk
