#!/usr/bin/env bash
# Run the tests that reach the kernels against a copy of them built with AddressSanitizer.
# It needs GCC on Linux. The one argument is the development environment's Python.
set -euo pipefail
cd "$(dirname "$0")/.."
python="$(cd "$(dirname "$1")" && pwd)/$(basename "$1")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

tar -c --exclude='*.so' --exclude=native.c src setup.py pyproject.toml README.md LICENSE | tar -x -C "$work"
flags="-fsanitize=address -fno-omit-frame-pointer -g"
(cd "$work" && CC=gcc CFLAGS=$flags LDFLAGS=$flags "$python" setup.py --quiet build_ext --inplace)
nm -D "$work"/src/rankgauge/_core/kernels/native*.so | grep __asan_init >/dev/null

# Python's own allocator would hide overruns of its objects. C++ extensions need libstdc++ loaded early.
export LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so.6)"
export PYTHONPATH=$work/src PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 RANKGAUGE_BACKEND=compiled
"$python" -c "import rankgauge; assert rankgauge.__file__.startswith('$work')"
"$python" -m pytest --quiet --capture=sys -k "not memory and not ctrl_c" -m "not torch" \
    tests/core/test_kernels.py tests/metrics/test_{cases,classic,metrics}.py tests/models/test_models.py \
    tests/files/test_{mutations,routes_agree}.py \
    tests/screening/test_back_ends.py
