# Needs only Python 3.11 or newer, and make. Everything is installed into this folder.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PARALLEL := --numprocesses 2 --dist loadfile
UNITS := $(addprefix test/,dynamics geometry sensing vmc safety/test_monitors.py \
	safety/test_any_stream.py safety/test_real_sensors.py test_handover.py test_scene.py)
# What differs between releases of ROS: serialization, parameters, signals and discovery.
KILTED := $(addprefix test/nodes/test_,cdr.py tuning.py signals.py bad_inputs.py senders.py init_and_up.py)
VIEWER := test/nodes/test_viewer.py
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)

.PHONY: demo test test-unit test-stories lint gazebo test-gazebo test-kilted test-install install

demo: .venv/installed
	$(BIN)/gems demo

install: .venv/installed

test: .venv/developing
	$(BIN)/python -m pytest $(PARALLEL) -m "not (gazebo or story)"

test-unit: .venv/developing
	$(BIN)/coverage run -m pytest --quiet test/safety/core
	$(BIN)/coverage report
	$(BIN)/python -m pytest $(PARALLEL) $(UNITS)

# The viewer yields its processor to everything else, so a second robot beside it would cut its page off.
test-stories: .venv/developing
	$(BIN)/python -m pytest --numprocesses 2 --dist load -m story --ignore $(VIEWER)
	$(BIN)/python -m pytest -m story $(VIEWER)

lint: .venv/developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

gazebo: .gazebo/installed

test-gazebo: .venv/developing .gazebo/installed
	$(BIN)/python -m pytest -m gazebo

test-kilted: .venv-kilted/installed
	.venv-kilted/bin/python -m pytest $(PARALLEL) $(KILTED)

test-install: .venv/developing
	@test -n "$(CONDA)" || { echo "Python 3.12 comes from conda-forge: install micromamba first."; exit 1; }
	test/install.sh $(PYTHON) $(CONDA)

.venv/installed: setup.py requirements/pins.txt
	$(PYTHON) -m venv .venv
	$(PIP) -c requirements/pins.txt -e ".[standalone]"
	$(BIN)/python -m compileall -q gems_control gems_description
	$(BIN)/python -m gems_control.warm_up
	touch $@

# mlsysim's own pins clash with the rest, so what it needs is listed in develop.txt.
.venv/developing: .venv/installed requirements/develop.txt
	$(PIP) -c requirements/pins.txt -r requirements/develop.txt
	$(PIP) --no-deps mlsysim==0.3.0
	touch $@

.venv-kilted/installed: setup.py requirements/pins.txt requirements/kilted.txt
	$(PYTHON) -m venv .venv-kilted
	.venv-kilted/bin/python -m pip install --quiet --disable-pip-version-check -c requirements/pins.txt -r requirements/kilted.txt -e .
	touch $@

.gazebo/installed:
	@test -n "$(CONDA)" || { echo "Gazebo comes from conda-forge: install micromamba first."; exit 1; }
	$(CONDA) create --quiet --yes --prefix "$(CURDIR)/.gazebo" --override-channels --channel conda-forge \
		python=3.11 gz-sim8 gz-sim8-python gz-math7-python
	touch $@
