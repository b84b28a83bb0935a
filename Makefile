PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-team lint bench lock

run: .venv/installed
	$(BIN)/python manage.py serve $(ARGS)

test: lint
	@bash .ci/get-programs chromium bubblewrap
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

test-team: .venv/installed-dev
	@bash .ci/get-programs chromium bubblewrap postgresql redis-server nginx openssl
	$(BIN)/python -m tests.team.on_postgresql -n 2 --dist worksteal --ignore tests/browser -m "not sqlite_only" $(ARGS)
	$(BIN)/pytest tests/team $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m tests.benchmarks $(ARGS)

# Needs uv. Keeps the pinned versions unless ARGS says otherwise, as in ARGS=--upgrade.
lock:
	uv pip compile pyproject.toml --universal --python-version 3.11 --no-header --no-annotate -q $(ARGS) \
		--extra team --group dev -o requirements-dev.lock
	uv pip compile pyproject.toml --universal --python-version 3.11 --no-header --no-annotate -q $(ARGS) \
		-c requirements-dev.lock -o requirements.lock

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Oda needs Python 3.11 or newer. Name one: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: requirements.lock | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps -r $<
	@touch $@

.venv/installed-dev: requirements-dev.lock | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps -r $<
	@touch $@
