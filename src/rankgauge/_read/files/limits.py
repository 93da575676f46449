"""How much input is accepted. The manual's page on files lists the same figures."""

from rankgauge._core.errors import InputError

MIB = 1 << 20

LINE_BYTES = 16 * MIB  # a list of about two million ids
LIST_ROWS = 20_000_000  # one user's, in a table
JSON_DEPTH = 64
COLUMNS = 10_000
HELD_BYTES = 1024 * MIB  # expanded size of what cannot be streamed: JSON, xlsx, Arrow streams
SHEET_CELLS = 50_000_000  # the rectangle from A1 to a sheet's last cell
EXPANSION = 200  # times its packed size; real rankings pack to a half or a twentieth
EXPANSION_FROM_BYTES = 64 * MIB  # anything smaller may pack as well as it likes
SPOOL_BYTES = 64 * 1024 * MIB  # what is copied to a temporary file

# Parquet and Arrow store a repeated value once, so their size in bytes says little.
VALUES_PER_BYTE = 100  # in one column, for each byte of the file
VALUES_FROM = 10_000_000
TEXT_EXPANSION = 1000
PART_BYTES = 256 * MIB  # of text, or unpacked at once; anything smaller may pack as it likes

# A side file is held as Python objects, at many times its size.
SIDE_ROWS = 50_000_000
SIDE_EXPANSION_FROM_BYTES = 4 * MIB
SIDE_VALUES_FROM = 1_000_000


def size(n_bytes: int) -> str:
    """Write a limit as the manual does."""
    for unit, name in ((1024 * MIB, "GiB"), (MIB, "MiB")):
        if n_bytes >= unit:
            return f"{n_bytes // unit} {name}"
    return f"{n_bytes:,} bytes"


def check_expansion(
    name: str,
    expanded: int,
    packed: int,
    advice: str = "unpack it and give the plain file",
    *,
    free: int | None = None,
) -> None:
    """Refuse an archive of any kind that expands too far. Up to `free` bytes, any may."""
    if expanded > max(EXPANSION_FROM_BYTES if free is None else free, EXPANSION * packed):
        raise InputError(
            f"{name} expands to more than {EXPANSION} times its size, the limit for an archive. "
            f"If that is right, {advice}."
        )


def check_held(name: str, n_bytes: int, what: str, advice: str) -> None:
    """Refuse what is too large to be read whole."""
    if n_bytes > HELD_BYTES:
        raise InputError(
            f"{name} holds more than {size(HELD_BYTES)}, the limit for {what}, which is read "
            f"whole. {advice}."
        )
