PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run trial test quick lint setup

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --constraint constraints.txt uv
	.venv/bin/uv pip install --quiet --python .venv/bin/python --constraint constraints.txt --editable '.[dev]'
	touch $@

# Trains on data/raw, after putting the synthetic demo field there if it is empty. The demo's model then scores a trial.
run: setup
	.venv/bin/python -m leafscout.lifecycle.demo
	.venv/bin/dvc add --quiet data/raw
	.venv/bin/dvc repro
	@.venv/bin/python -m leafscout.lifecycle.stages
	@if grep -q '"synthetic": true' reports/metrics.json; then $(MAKE) --no-print-directory trial; fi

trial: setup
	.venv/bin/python -m leafscout.lifecycle.demo reports/trial_photos
	.venv/bin/leafscout diagnose reports/trial_photos/trial.csv --by plot,variety --out reports/trial

# OpenMP's threads would otherwise spin, and take the cores from the other process.
test: setup
	OMP_WAIT_POLICY=PASSIVE .venv/bin/pytest --numprocesses 2 --dist loadgroup

# The tests that train nothing and start no server.
quick: setup
	.venv/bin/pytest -m 'not slow'

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache
