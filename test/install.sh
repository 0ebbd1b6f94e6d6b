#!/usr/bin/env bash
# Installs the committed package the three ways that users do, and runs it outside the checkout.
set -euo pipefail
python=${1:-python3}
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_DOMAIN_ID=$((30 + $$ % 60)) ROS_HOME="$work/ros"
export PIP_DISABLE_PIP_VERSION_CHECK=1
mkdir "$work/src"
git clone --quiet "$root" "$work/src/gems_control"
cd "$work"

echo "== colcon build"
PATH="$root/.venv/bin:$PATH" colcon build --event-handlers console_direct+ >colcon.log 2>&1 || { cat colcon.log; exit 1; }
prefix=install/gems_control
ls "$prefix"/lib/gems_control/{description,vmc,safety,simulator} "$prefix"/share/gems_control/launch/sim.launch.py
PYTHONPATH=$(echo "$work/$prefix"/lib/python*/site-packages) "$prefix/lib/gems_control/gems" urdf --check

echo "== colcon test, on one folder: make test runs them all"
PATH="$root/.venv/bin:$PATH" colcon test --return-code-on-test-failure --event-handlers console_direct+ \
  --pytest-args test/description >colcon.log 2>&1 || { cat colcon.log; exit 1; }
grep passed colcon.log

echo "== from a wheel"
"$root/.venv/bin/python" -m build --wheel --outdir dist src/gems_control >build.log 2>&1 || { cat build.log; exit 1; }
"$python" -m venv venv
venv/bin/pip install --quiet "$(echo dist/*.whl)[standalone]"
timeout -s KILL 300 venv/bin/gems demo

echo "== from a git URL"
venv/bin/pip uninstall --quiet --yes gems_control
venv/bin/pip install --quiet "git+file://$root"
timeout -s KILL 300 venv/bin/gems demo
