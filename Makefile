PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench kafka kafka-stop

demo: .venv/.ready
	$(BIN)/oddwatch demo

test: .venv/.ready
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile

lint: .venv/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

bench: .venv/.ready .venv-peers/.ready
	$(BIN)/python -m benchmarks.video_speed
	$(BIN)/python -m benchmarks.disk_speed
	$(BIN)/python -m benchmarks.daemon_speed
	$(BIN)/python -m benchmarks.rtsp_speed
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.operating

kafka:
	@$(PYTHON) deploy/kafka/local.py start

kafka-stop:
	@$(PYTHON) deploy/kafka/local.py stop

.venv/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -c constraints.txt -e ".[dev]"
	touch $@

.venv-peers/.ready: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install -r $<
	touch $@
