"""What several test modules share."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("RANKGAUGE_DATA", ROOT.parent / "shared" / "data"))


def require(available, reason):
    """Skip a test whose data or program is missing. In CI nothing may be missing."""
    if not available:
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)


def real(*parts):
    """The path of a file of real data, which is not part of the repository."""
    path = DATA.joinpath(*parts)
    require(path.exists(), f"needs the real data set {parts[0]}: set RANKGAUGE_DATA")
    return path
