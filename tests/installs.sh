#!/usr/bin/env bash
# Install the package in each way that users do, outside the checkout, and run the main job there.
# The one argument is a Python that has `build`.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python="$(cd "$(dirname "$1")" && pwd)/$(basename "$1")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset RANKGAUGE_BACKEND
export RANKGAUGE_DATA=${RANKGAUGE_DATA:-$root/../shared/data}

git clone --quiet "$root" source  # what is committed, without anything built here
"$python" -m build --outdir dist source >build.log 2>&1 || { cat build.log; exit 1; }
"$python" -m venv env
printf 'user,item,score\nann,a,0.9\nann,b,0.8\nbob,a,0.7\n' >recs.csv
printf 'user,item\nann,b\nbob,a\ncy,a\n' >test.csv

install() { env/bin/pip install --quiet --disable-pip-version-check "$@"; }
reinstall() { install --force-reinstall --no-deps --no-cache-dir "$@"; }
check() {
    env/bin/rankgauge --version | grep -F "($2 backend)"
    env/bin/rankgauge evaluate recs.csv --truth test.csv -m mrr 2>/dev/null | grep -Fx "mrr  0.5000"
    echo "works: $1"
}

install --constraint "$root/requirements/dev.txt" dist/*.whl
check "the wheel" compiled
env/bin/python source/tests/installed.py
test -f env/lib/python*/site-packages/rankgauge/py.typed
reinstall dist/*.tar.gz
check "the sdist" compiled
CC=/no/compiler reinstall dist/*.tar.gz
check "the sdist, without a compiler" numpy
reinstall "git+file://$root"
check "a git URL" compiled

# The lowest version of everything that pyproject.toml allows, but for PySpark.
lowest=$(env/bin/python -c '
import tomllib
project = tomllib.load(open("source/pyproject.toml", "rb"))["project"]
extras = project["optional-dependencies"]
print(*(one.replace(">=", "==") for one in project["dependencies"] + extras["excel"] + extras["report"]))')
tools=$(grep -iE '^(pytest|hypothesis|xlsxwriter|zstandard|markdown-it-py)==' "$root/requirements/dev.txt")
install $lowest $tools 'pandas<3' 'pyarrow<24'
check "the lowest versions" compiled
cd source
core=(tests/core/test_kernels.py tests/reading/test_inputs.py tests/metrics/test_{cases,classic,metrics,ties}.py
    tests/models/test_models.py tests/scoring/test_notes.py)
../env/bin/python -m pytest --quiet -m "not (slow or browser)" "${core[@]}" \
    tests/{files,reading,compare} tests/cli/test_command.py
RANKGAUGE_BACKEND=numpy ../env/bin/python -m pytest --quiet -m "not slow" "${core[@]}"
