PYTHON ?= python3
DURATION ?=
WORKERS ?= auto

SHELL := bash
ENV := . tools/env.sh &&
# The sources as they are, with nothing built.
SOURCES := export PATH="$$PWD/.venv/bin:$$PATH" PYTHONPATH="$$PWD/src/limbwork:$$PWD/src/limbwork_ros" &&
# A worker for each core, and one thread in each. A worker that is done takes over another's tests.
SIDE_BY_SIDE := --numprocesses=$(WORKERS) --maxprocesses=8 --dist=worksteal
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: setup demo check test test-old-numba lint bench docs reference clean
.PHONY: setup-check setup-docs setup-demo setup-run setup-test setup-bench

setup: setup-run  ## install what is missing and build

demo: setup-demo  ## every node on the example data, for DURATION seconds or until Ctrl-C
	@$(ENV) PYTHONDONTWRITEBYTECODE= exec python tools/demo.py $(DURATION)

check: lint  ## lint, type-check and run the library's quick tests, with no ROS
	$(SOURCES) $(ONE_THREAD) python -m pytest src/limbwork/test -q -m "not slow" $(SIDE_BY_SIDE)

# colcon gives --pytest-args to the Python packages; the system tests take the variable.
test: lint setup-test  ## lint, type-check and run every test
	@rm -rf build/*/pytest.xml build/*/test_results build/*/Testing
	@$(ENV) $(ONE_THREAD) PYTEST_ADDOPTS="$(SIDE_BY_SIDE)" python -m colcon test --base-paths src \
		--executor sequential --return-code-on-test-failure \
		--event-handlers console_direct+ desktop_notification- --pytest-args $(SIDE_BY_SIDE); \
	ran=$$?; python -m colcon test-result --all; judged=$$?; \
	sed -nE 's/^([0-9]+: )?((FAILED|ERROR) .*|=+ .* in [0-9.]+s.* =+)$$/\2/p' log/latest_test/*/stdout.log; \
	exit $$((ran || judged))

# The kernel cache leans on numba's private parts, so its tests also run on the oldest numba that
# pyproject.toml allows. That one needs a PYTHON of 3.12 or older.
test-old-numba:  ## the kernel cache's tests on numba 0.59, in an environment of their own
	$(PYTHON) -m venv .venv-old-numba
	.venv-old-numba/bin/python -m pip install -q numba==0.59.0 filelock hypothesis pytest pytest-timeout
	PYTHONPATH=src/limbwork .venv-old-numba/bin/python -m pytest -q \
		src/limbwork/test/kernels/test_kernels_cache.py

lint: setup-check
	$(SOURCES) ruff check . && ruff format --check . && mypy && lint-imports --no-cache

bench: setup-bench  ## every benchmark beside its peers
	@$(ENV) for file in benchmarks/bench_*.py; do echo "## $$file"; python "$$file" || exit; done

docs: setup-docs  ## the manual as a site with search, in site/
	$(SOURCES) python tools/build_site.py
	@echo "To read it at http://127.0.0.1:8000, run: $(PYTHON) -m http.server -b 127.0.0.1 -d site"

reference: setup-test  ## renew the manual's tables from the declarations
	$(ENV) python tools/update_manual.py

clean:
	rm -rf build install log site

setup-check setup-docs setup-demo setup-run setup-test setup-bench: setup-%:
	@command -v $(PYTHON) >/dev/null || { echo "Missing: $(PYTHON). On Debian or Ubuntu, run:"; \
		echo "  sudo apt install python3 python3-dev python3-venv"; exit 1; }
	@$(PYTHON) tools/setup_workspace.py $*
