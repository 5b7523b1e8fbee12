PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-system test-platforms lint bench

demo: .venv/with-test
	$(BIN)/fastmlp train digits -o .venv/digits.safetensors
	$(BIN)/fastmlp inspect .venv/digits.safetensors

test: .venv/with-test
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

test-system: .venv/with-test .venv/with-system
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile tests/system

# `make test-platforms ONLY=windows` runs some of them.
test-platforms: .venv/with-test .venv/with-platforms
	tests/platforms.sh $(ONLY)

lint: .venv/with-test .venv/with-system .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

# `make bench ONLY="training startup"` runs some of the parts.
bench: .venv/with-bench
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
