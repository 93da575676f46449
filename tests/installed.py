"""Check an installed wheel on any platform, with nothing but the package's own dependencies."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import rankgauge as rg


def check_the_command(folder):
    (folder / "recs.csv").write_text("user,item,score\nann,a,0.9\nann,b,0.8\nbob,a,0.7\n")
    (folder / "test.csv").write_text("user,item\nann,b\nbob,a\ncy,a\n")
    line = ["evaluate", "recs.csv", "--truth", "test.csv", "-m", "mrr", "--format", "json"]
    printed = subprocess.check_output([sys.executable, "-m", "rankgauge", *line], cwd=folder)
    assert json.loads(printed)["metrics"] == {"mrr": (1 / 2 + 1 + 0) / 3}


def check_a_model():
    """There are enough users for this processor's int8 screen. Whole numbers leave no rounding."""
    random = np.random.default_rng(0)
    users, items = (random.integers(-99, 100, (n, 40)).astype(np.float32) for n in (300, 5000))
    best = np.argsort(-(users @ items.T), kind="stable")[:, :10]
    table = rg.top_k(rg.Factors(users, items), k=10, exclude_seen=False, ties="input")
    assert table["item"].tolist() == best.ravel().tolist()


if __name__ == "__main__":
    assert rg.backend() == "compiled", "the wheel was built without its kernels"
    with tempfile.TemporaryDirectory() as name:
        check_the_command(Path(name))
    check_a_model()
    print("works:", rg.__file__)
