# Other tools beside ours. Both targets do all of their own set-up.
#
#   make test-peers
#   make bench
#   make bench CASES="array lists" SCALE=0.1

PEERS := .venv-peers
PEERS_NUMPY1 := .venv-peers-numpy1
PEERS_BUILD := build/peers
PEERS_PACKAGING := pyproject.toml setup.py MANIFEST.in README.md LICENSE
PEERS_SOURCES := $(shell find src/rankgauge -type f ! -name '*.pyc' ! -name '*.so' ! -name '*.c')
PEERS_READY := $(PEERS)/.rankgauge $(PEERS_NUMPY1)/.rankgauge
PEERS_PIP := -m pip --quiet --disable-pip-version-check
CASES ?=
SCALE ?= 1

.PHONY: test-peers bench

test-peers: $(PEERS_READY)
	$(PEERS)/bin/python -m pytest --confcutdir=tests/peers tests/peers/test_*.py
	$(PEERS_NUMPY1)/bin/python -m pytest --confcutdir=tests/peers tests/peers/numpy1/test_*.py

bench: $(PEERS_READY) $(VENV)/.large
	$(PEERS)/bin/python -m benchmarks --scale $(SCALE) $(CASES)

$(PEERS)/.tools $(PEERS_NUMPY1)/.tools: .venv-%/.tools: requirements/%.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python $(PEERS_PIP) install --no-deps --no-compile -r $<
	touch $@

# Built from a copy, so that nothing left by an earlier build gets into the wheel.
$(PEERS_BUILD)/built: $(PEERS)/.tools $(PEERS_PACKAGING) $(PEERS_SOURCES)
	rm -rf $(@D)
	mkdir -p $(@D)/source
	@tar -cf - $(PEERS_PACKAGING) $(PEERS_SOURCES) | tar -xf - -C $(@D)/source
	$(PEERS)/bin/python $(PEERS_PIP) wheel --no-deps --no-build-isolation -w $(@D) $(@D)/source
	touch $@

$(PEERS_READY): %/.rankgauge: %/.tools $(PEERS_BUILD)/built
	$(@D)/bin/python $(PEERS_PIP) install --no-deps --force-reinstall $(PEERS_BUILD)/*.whl
	$(@D)/bin/python -c "import rankgauge; assert rankgauge.backend() == 'compiled', 'no compiler?'"
	touch $@
