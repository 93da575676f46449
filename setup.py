"""Build the kernels where there is a compiler. Everything else is in pyproject.toml."""

import sys
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = "src/rankgauge/_core/kernels"

extensions = cythonize(
    Extension(
        "rankgauge._core.kernels.native",
        [f"{KERNELS}/native.pyx"],
        depends=sorted(glob(f"{KERNELS}/*.h")),
        # A fused multiply-add would round a score differently from its NumPy twin.
        extra_compile_args=[] if sys.platform == "win32" else ["-O3", "-ffp-contract=off"],
    )
)
for extension in extensions:
    extension.optional = True  # set here because cythonize does not carry it over

setup(ext_modules=extensions)
