"""Where things are on this machine, and what it is."""

import os
import platform
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / "build" / "bench"
DATA = Path(os.environ.get("RANKGAUGE_DATA", ROOT.parent / "shared" / "data"))

THREAD_SETTINGS = (
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
PACKAGES = (
    *("rankgauge", "numpy", "scipy", "polars", "pandas", "pyarrow"),
    *("implicit", "pytrec-eval-terrier", "ranx", "rectools", "pyspark"),
    *("torch", "torchmetrics", "triton"),
)


def one_thread():
    return dict.fromkeys(THREAD_SETTINGS, "1")


def hardware():
    processor = platform.processor() or "unknown processor"
    if (listing := Path("/proc/cpuinfo")).exists():
        names = [line for line in listing.read_text().splitlines() if "model name" in line]
        processor = names[0].partition(":")[2].strip() if names else processor
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    system = f"{platform.system()} {platform.machine()}"
    return f"{processor}, {os.cpu_count()} cores, {memory:.0f} GiB, {system}"


def versions():
    from rankgauge._core.kernels import backend, instructions

    installed = {package.name.lower().replace("_", "-") for package in metadata.distributions()}
    named = [f"{name} {metadata.version(name)}" for name in PACKAGES if name in installed]
    return ", ".join([f"Python {platform.python_version()}", *named, backend(), instructions()])
