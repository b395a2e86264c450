# `make test PYTHON=python3.13` gives that Python an environment of its own, with Django 6.
ifdef PYTHON
VENV ?= .venv-$(shell $(PYTHON) -c 'import sys; print("%d.%d" % sys.version_info[:2])')
endif
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Trust what pip trusts, which includes a company's own certificate authority.
export UV_TLS_CA_STORE ?= system,bundled

SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
APT_INSTALL = apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes

.PHONY: run test lint bench chaos install servers browser lock

run: servers
	@exec $(BIN)/python manage.py up --demo

test: lint servers browser
	$(BIN)/pytest --quiet --numprocesses auto --maxprocesses 8 --dist worksteal $(ARGS)

lint: install
	$(BIN)/ruff check --quiet
	$(BIN)/ruff format --quiet --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	WAYBILL_DEMO=true $(BIN)/python -W ignore::RuntimeWarning manage.py makemigrations --check --dry-run

bench: servers
	$(BIN)/python -m benchmarks $(if $(ONLY),--only $(ONLY)) $(if $(REPEATS),--repeats $(REPEATS)) \
		$(if $(QUICK),--quick) $(ARGS)

chaos: servers
	$(BIN)/python -m chaos $(SEEDS) $(ARGS)

install: $(VENV)/installed

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11+ is needed: make PYTHON=...")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || $(SUDO) sh -c '$(APT_INSTALL) python3-venv'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

$(VENV)/installed: requirements.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirements requirements.txt
	@touch $@

# Python finds the programs or fetches them with micromamba. Failing that, the system installs them.
servers: install
	@$(BIN)/python -m config.servers || { \
		if command -v brew >/dev/null; then brew install postgresql@17 redis; \
		elif command -v apt-get >/dev/null; then $(SUDO) sh -c '$(APT_INSTALL) postgresql redis-server'; \
		else exit 1; fi && $(BIN)/python -m config.servers; }

# Never asks for a password: without a browser, its tests are skipped with that reason.
browser:
	@{ command -v "$${CHROMIUM:-chromium}" || command -v chromium-browser || command -v google-chrome; } >/dev/null \
		|| $(if $(SUDO),sudo -n) sh -c '$(APT_INSTALL) chromium' >/dev/null 2>&1 \
		|| echo "Chromium could not be installed, so the browser tests will be skipped."

lock: | $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --group dev --universal \
		--python-version 3.11 --no-annotate --custom-compile-command "make lock" -o requirements.txt
