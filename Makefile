PYTHON ?= python3
BIN := .venv/bin
# Starts a recipe that works in a folder of its own, $$work.
SCRATCH := set -e; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT

.PHONY: install demo test dist lint check-wheel check-oldest bench bench-gpu

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/neuroactr fit --config building_sticks

test: install
	$(BIN)/python -m pytest

dist: install
	rm -rf dist
	$(BIN)/python -m build --quiet .

# mypy and lint-imports read the built wheel: neither follows training/ and configs/ into the package.
lint: dist
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(SCRATCH); $(BIN)/python -m zipfile --extract dist/*.whl "$$work"; cd "$$work"; \
	"$(CURDIR)/$(BIN)/mypy" --config-file "$(CURDIR)/pyproject.toml" --cache-dir "$(CURDIR)/.mypy_cache" -p neuroactr; \
	"$(CURDIR)/$(BIN)/lint-imports" "$(CURDIR)/pyproject.toml" --no-cache --no-logo

check-wheel: dist
	$(BIN)/python -m pytest tests/check_wheel.py

# Runs the tests, or those in TESTS, on the lowest version of each dependency that pyproject.toml admits. It needs uv.
check-oldest:
	$(SCRATCH); uv venv --quiet --python $(PYTHON) "$$work"; export VIRTUAL_ENV="$$work"; \
	uv pip compile --quiet --resolution lowest-direct --extra gym --extra pgmpy pyproject.toml -o "$$work/oldest.txt"; \
	uv pip install --quiet --constraint "$$work/oldest.txt" --editable '.[dev]'; \
	"$$work/bin/python" -m pytest $(TESTS)

bench: install
	set -e; for script in features simulation "simulation paired-associates" models memory counting productions \
	commands fitting ordering bayes induction head_speed gpu; \
	do echo "== $$script"; set -- $$script; $(BIN)/python benchmarks/$$1.py $$2; done

bench-gpu: install
	$(BIN)/python -m pytest tests/engine/test_drivers.py
	$(BIN)/python benchmarks/gpu.py
	$(BIN)/python benchmarks/bayes.py --device cuda --worlds 30000000 --repeats 1
	$(BIN)/python benchmarks/head_speed.py --shape 1b 8b --agents 192 --batch 480
