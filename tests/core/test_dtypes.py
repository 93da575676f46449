"""On Windows, NumPy 1 makes integers of 32 bits unless told otherwise, and the kernels take 64."""

import os
import subprocess
import sys

import pytest
from support import ROOT

# A plugin, under which the package's own calls get such integers.
NARROW = """
import sys
import numpy as np

def narrowed(make, is_told):
    def call(*arguments, **options):
        made = make(*arguments, **options)
        ours = sys._getframe(1).f_globals["__name__"].startswith("rankgauge")
        wide = any(getattr(x, "dtype", None) == np.int64 for x in arguments[-1:])
        told = options.keys() & {"dtype", "out"} or is_told(arguments) or (wide and make is not arange)
        return made.astype(np.int32) if ours and not told and made.dtype == np.int64 else made
    return call

arange = np.arange
np.arange = narrowed(np.arange, lambda arguments: False)
np.full = narrowed(np.full, lambda arguments: len(arguments) > 2)
np.array = narrowed(np.array, lambda arguments: len(arguments) > 1)
np.asarray = narrowed(np.asarray, lambda x: len(x) > 1 or hasattr(x[0], "__array__"))
np.cumsum = narrowed(np.cumsum, lambda arguments: False)
"""


@pytest.mark.slow
def test_nothing_leans_on_the_default_integer(tmp_path):
    (tmp_path / "narrow.py").write_text(NARROW)
    tests = [f"tests/metrics/test_{name}.py" for name in ("cases", "beyond", "ties")]
    tests += ["tests/models/test_models.py", "tests/scoring/test_growth.py"]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "narrow", "-m", "not slow", *tests]
    command += ["tests/reading/test_misreadings.py", "tests/files/test_every_format.py"]
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:]
