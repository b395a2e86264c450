PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install lock

install: $(VENV)/installed

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

$(VENV)/installed: requirements.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --requirements requirements.txt
	@touch $@

lock: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --group dev --universal \
		--python-version 3.11 --no-annotate --custom-compile-command "make lock" -o requirements.txt
