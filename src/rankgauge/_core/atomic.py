"""Writing a file whole or not at all."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from rankgauge._core.errors import ConfigError, printable


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Write beside the target and rename, so that a failure leaves what was there."""
    try:
        old = None
        with suppress(FileNotFoundError):
            old = os.stat(path)
        if old is not None and not stat.S_ISREG(old.st_mode):  # a pipe or a device stays what it is
            Path(path).write_bytes(content)
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".rankgauge-{os.urandom(6).hex()}.tmp")
        try:
            with draft.open("xb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            if old is not None:
                draft.chmod(stat.S_IMODE(old.st_mode))
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ConfigError(f"Cannot write {printable(str(path))}: {error.strerror}.") from None
