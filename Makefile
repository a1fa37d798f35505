# Each target makes the virtual environment that it needs.
PYTHON ?= python3

.PHONY: demo test lint benchmarks

demo: .venv-demo/ready
	.venv-demo/bin/ranvier demo

test: .venv/ready
	.venv/bin/pytest -n 2 --dist loadfile

lint: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

benchmarks: .venv-benchmarks/ready
	.venv-benchmarks/bin/python -m benchmarks $(ARGS)

.venv-demo/ready: PACKAGES = -e .
.venv/ready: PACKAGES = -e ".[test,lint]"
.venv-benchmarks/ready: PACKAGES = -e . -r benchmarks/requirements.txt

%/ready: pyproject.toml
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install --quiet $(PACKAGES)
	touch $@
