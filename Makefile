PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
SHELL := bash
.SHELLFLAGS := -e -o pipefail -c
# An editable install leaves out data files.
LINK_PAGES := for n in 1 5; do mkdir -p .venv/share/man/man$$n; ln -sf '$(CURDIR)'/man/*.$$n .venv/share/man/man$$n; done

.PHONY: install demo test test-install test-slurm lint man bench
.PHONY: limits graph-experiment path-variants tomography-comparison

install: .venv/installed

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/bin/python
	.venv/bin/pip install --quiet --editable '.[all]'
	$(LINK_PAGES)
	touch $@

.venv/installed-test: pyproject.toml | .venv/bin/python
	.venv/bin/pip install --quiet --editable '.[test]'
	$(LINK_PAGES)
	touch $@ .venv/installed

demo: .venv/installed
	mkdir -p build/demo
	cd build/demo && ../../tests/demo.sh

test: .venv/installed-test
	.venv/bin/pytest --numprocesses auto $(ARGS)

test-install: .venv/installed-test
	tests/install.sh

test-slurm: .venv/installed-test
	tests/slurm/with-slurm.sh .venv/bin/pytest --verbose tests/slurm $(ARGS)

lint: .venv/installed-test
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

man: .venv/installed
	.venv/bin/python man/generate.py
	$(LINK_PAGES)

bench limits graph-experiment path-variants tomography-comparison: .venv/installed
	.venv/bin/python -m benchmarks.$(subst -,_,$@) $(ARGS)
