PYTHON ?= python3
BIN := .venv/bin
CORES ?= all

.PHONY: setup demo test lint benchmark schema

setup: .venv/ready

.venv/ready: envs/requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement envs/requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

demo: setup
	$(BIN)/snakemake all collect --cores $(CORES) --configfile config/demo.yaml --quiet rules host reason
	@echo
	@grep '^|' results/demo/tables/table1.md | cut -d '|' -f 2,4,6,7,9,14
	@echo
	@echo "That is part of Table 1. Tables are in results/demo/tables/ and figures in results/demo/figures/."

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

.venv/pykeen-1.10: envs/pykeen-1.10.txt | setup
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target $@ --requirement $<
	touch $@

test: lint .venv/pykeen-1.10
	$(BIN)/pytest --numprocesses 2 --dist loadfile

benchmark: setup
	$(BIN)/python -m benchmarks

schema: setup
	$(BIN)/python -c "from kau.study.config import Config; from kau.support.files import write_json; \
	write_json('workflow/schemas/config.schema.json', Config.model_json_schema())"
