PYTHON ?= python3
BIN := .venv/bin
# The editable install copies these, so it is made again when they change.
COPIED := pyproject.toml requirements.lock $(wildcard chain_specs/*.toml contracts/src/*.sol)
NODE_PACKAGES := tests/xapi/clients tests/proofs/verifier

.PHONY: demo test check lock

demo: .venv/installed
	$(BIN)/langedu-devnet demo

test: check $(NODE_PACKAGES:%=%/node_modules/.package-lock.json)
	$(MAKE) -C contracts test check
	$(BIN)/pytest -n 2 --dist loadfile

check: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

lock:
	rm -rf .venv/lock
	$(PYTHON) -m venv .venv/lock
	.venv/lock/bin/pip install --quiet '.[dev]'
	.venv/lock/bin/pip freeze --exclude langedu > requirements.lock
	rm -rf .venv/lock

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: $(COPIED) | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements.lock --editable .
	touch $@

.venv/installed-dev: $(COPIED) | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch .venv/installed $@

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --ignore-scripts --no-audit --no-fund
