"""How much input is accepted. The manual's page on files lists the same figures."""

MIB = 1 << 20

LINE_BYTES = 16 * MIB  # a list of about two million ids
JSON_DEPTH = 64
COLUMNS = 10_000
HELD_BYTES = 1024 * MIB  # expanded size of what cannot be streamed: JSON, xlsx, Arrow streams
SHEET_CELLS = 50_000_000  # the rectangle from A1 to a sheet's last cell
EXPANSION = 200  # times its packed size; real rankings pack to a half or a twentieth
EXPANSION_FROM_BYTES = 64 * MIB  # anything smaller may pack as well as it likes
SPOOL_BYTES = 64 * 1024 * MIB  # what is copied to a temporary file


def size(n_bytes: int) -> str:
    """Write a limit as the manual does."""
    for unit, name in ((1024 * MIB, "GiB"), (MIB, "MiB")):
        if n_bytes >= unit:
            return f"{n_bytes // unit} {name}"
    return f"{n_bytes:,} bytes"
