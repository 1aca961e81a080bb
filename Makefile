PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-deep test-install lint docs migrations benchmark lock

demo: .venv/base.done
	$(BIN)/fairmark demo

# The tests already run in one process for each core.
test test-slow: export OMP_NUM_THREADS = 1

test: .venv/dev.done
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m 'not slow and not deep' --ignore tests/server

test-slow: .venv/dev.done
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m slow

test-deep: .venv-deep/done
	.venv-deep/bin/pytest -q -m deep tests/baselines/descriptors/test_encoder.py tests/api/test_pytorch.py tests/docs/test_training.py

test-install: .venv/base.done
	$(BIN)/pip install -q uv
	UV=$(CURDIR)/$(BIN)/uv PYTHON=$(PYTHON) tests/release/install.sh

lint: .venv/dev.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev.done
	$(BIN)/python -m docs.tools.generate
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

migrations: .venv/dev.done
	DJANGO_SETTINGS_MODULE=fairmark.server.settings $(BIN)/django-admin makemigrations server --no-header --skip-checks
	$(BIN)/ruff format src/fairmark/server/migrations

BENCHMARKS := speed ranking coverage false_alarms claims segmentation classification detection boxes retrieval \
	descriptors annotation annotation_coverage kernel_sums baselines case_index viewer site sandbox

# One that misses its target exits with 1. The others still run.
benchmark: export FAIRMARK_FIGURES = benchmarks/figures
benchmark: .venv/dev.done .venv-deep/done .venv-peers/done
	status=0; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || status=1; done; \
	.venv-deep/bin/python -m benchmarks.accumulator || status=1; exit $$status

lock: .venv/base.done
	$(BIN)/pip install -q uv
	$(BIN)/uv pip compile -q pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate -o requirements.lock

.venv/made: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "fairmark needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	touch $@

.venv/base.done: .venv/made
	$(BIN)/pip install -q -c requirements.lock -e '.[server]'
	touch $@

.venv/dev.done: .venv/made
	$(BIN)/pip install -q -c requirements.lock -e '.[dev]'
	touch .venv/base.done $@

.venv-deep/done: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv-deep
	.venv-deep/bin/pip install -q -c requirements.lock -e '.[deep]' torch==2.13.0 transformers==5.27.1 \
		monai==1.6.2 ipykernel==7.4.0 nbclient==0.11.0 hypothesis pandas pytest
	touch $@

.venv-peers/done: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install -q -r benchmarks/peers.txt
	touch $@
