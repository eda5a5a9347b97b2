PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint bench

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/neuroactr fit --config building_sticks

test: install
	$(BIN)/python -m pytest

# mypy and lint-imports read the built wheel: neither follows training/ and configs/ into the package.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	set -e; wheel=$$(mktemp -d); trap 'rm -rf "$$wheel"' EXIT; \
	$(BIN)/python -m build --outdir "$$wheel" . >"$$wheel/log" 2>&1 || { cat "$$wheel/log"; exit 1; }; \
	cd "$$wheel"; "$(CURDIR)/$(BIN)/python" -m zipfile --extract *.whl .; \
	"$(CURDIR)/$(BIN)/mypy" --config-file "$(CURDIR)/pyproject.toml" --cache-dir "$(CURDIR)/.mypy_cache" -p neuroactr; \
	"$(CURDIR)/$(BIN)/lint-imports" --config "$(CURDIR)/pyproject.toml" --no-cache

bench: install
	$(BIN)/python benchmarks/simulation.py
	$(BIN)/python benchmarks/simulation.py paired-associates
	set -e; for name in memory counting productions commands fitting ordering bayes induction head_speed gpu; \
	do echo "== $$name"; $(BIN)/python benchmarks/$$name.py; done
