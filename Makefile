PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

COMPOSE ?= docker compose

.PHONY: demo test lint lint-docker bench

demo: $(VENV)/.installed
	$(BIN)/kgrec demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n 2 --dist worksteal

# BENCH holds options, as in: make bench BENCH='--data FOLDER --redis URL'. It needs Linux and wrk.
bench: $(VENV)/.installed
	$(BIN)/python benchmarks/everything.py $(BENCH)

# mypy and import-linter cannot follow an editable install of four folders, so they read a copy in one.
lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@rm -rf build/types && mkdir -p build/types/kgrec
	@cp -Rp $(abspath $(wildcard src/kgrec/*) service training migrations) build/types/kgrec/
	MYPYPATH=build/types $(BIN)/mypy -p kgrec
	cd build/types && $(abspath $(BIN))/lint-imports --no-cache --no-logo ../../pyproject.toml

lint-docker: $(VENV)/.installed-dev
	$(BIN)/hadolint Dockerfile
	$(COMPOSE) -f docker-compose.yml config | grep -q 'runtime: nvidia'
	mkdir -p build && $(COMPOSE) -f docker-compose.yml -f docker-compose.cpu.yml config > build/cpu.yml
	! grep -e nvidia -e '[-:]gpu' build/cpu.yml

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e '.[dev]'
	touch $@ $(VENV)/.installed
