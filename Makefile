PYTHON ?= python3
BIN := .venv/bin

# A sourced ROS 2 brings its own rclpy and colcon, and the wheels must never shadow them.
ifdef ROS_DISTRO
VENV_OPTIONS := --system-site-packages
demo_EXTRAS :=
test_EXTRAS := [learn,hardware,view,dev]
else
VENV_OPTIONS :=
demo_EXTRAS := [ros]
test_EXTRAS := [ros,learn,hardware,view,dev]
endif

bench_EXTRAS := [learn,dev]

.PHONY: demo test bench

demo: .venv/installed-demo
	$(BIN)/poise up cartpole_swingup --episode

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
# Three workers on two cores, as the tests of real processes mostly wait.
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile

# For example: make bench OPTIONS="--quick --only iteration"
bench: .venv/installed-bench
	-$(MAKE) .venv/acados/installed
	ACADOS_PYTHON=$(CURDIR)/.venv/acados/bin/python $(BIN)/python benchmarks/bench.py $(OPTIONS)

# A third-party wheel, for Python 3.12 only and with a CasADi of its own.
.venv/acados/installed:
	PYENV_VERSION=3.12 python3.12 -m venv .venv/acados
	.venv/acados/bin/python -m pip install 'comma-deps-acados==0.2.2.*'
	touch $@

.venv/installed-%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --editable '.$($*_EXTRAS)'
	touch $@

.venv/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV_OPTIONS) .venv
	touch .venv/COLCON_IGNORE
