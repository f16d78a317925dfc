PYTHON ?= python3
BIN := .venv/bin
TIMINGS := --benchmark-quiet --benchmark-max-time=0.5

.PHONY: run test lint perf gpu-check

run: .venv/installed
	$(BIN)/bench run

test: .venv/installed
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup -p no:benchmark

perf: .venv/installed
	$(BIN)/pytest tests/perf $(TIMINGS) $(ARGS)

gpu-check: .venv/installed
	$(BIN)/python -c 'import torch; torch.cuda.is_available() or exit("There is no CUDA GPU.")'
	$(BIN)/python -m pytest -m gpu --numprocesses 4 -p no:benchmark
	$(BIN)/python -m pytest tests/perf/test_targets.py $(TIMINGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@
