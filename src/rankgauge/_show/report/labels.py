"""What tells systems and rows apart in a chart: colours, and short labels that stay different."""

from collections import Counter
from collections.abc import Sequence
from colorsys import hls_to_rgb
from os.path import commonprefix

from wcwidth import wcswidth

from rankgauge._core.errors import printable

# Grey for the baseline. All are of a middle lightness, so that they show on white and on black.
_COLOURS = (
    *("#7d8594", "#2a7de1", "#dd7a00", "#c9519f", "#12a072", "#8a63e8"),
    *("#e0443e", "#17a3c4", "#99960a", "#a3694a", "#f07f8f", "#4f8030"),
)
_MARKERS = "osD^vP<X>*"
_DASHES = ("solid", "dashed", "dotted")


def colour(at: int) -> str:
    if at < len(_COLOURS):
        return _COLOURS[at]
    levels = hls_to_rgb(at * 0.381966 % 1, 0.42 + 0.07 * (at % 3), 0.55)  # by the golden angle
    return "#" + "".join(f"{round(255 * level):02x}" for level in levels)


def marker(at: int) -> str:
    return _MARKERS[at % len(_MARKERS)]


def dash(at: int) -> str:
    """More than six lines are hard to tell by colour alone."""
    return _DASHES[at // 6 % len(_DASHES)]


def short_labels(names: Sequence[str], size: int) -> list[str]:
    """Cut names to about `size` cells, and keep the place where each differs from those like it."""
    whole = [printable(name) for name in names]
    labels = [_cut(name, size) for name in whole]
    for label in [label for label, n in Counter(labels).items() if n > 1]:
        alike = [at for at, other in enumerate(labels) if other == label]
        shared = commonprefix([whole[at] for at in alike])  # noqa: RUF071, since these are no paths
        start = max(len(shared) - size // 4, size // 4)
        for at in alike:
            name = whole[at]
            if wcswidth(name) > size:
                labels[at] = f"{name[: size // 4]}…{_head(name[start:], size - size // 4 - 1)}"
    counts = Counter(labels)
    return [x if counts[x] == 1 else f"{x} ({at + 1})" for at, x in enumerate(labels)]


def _cut(text: str, size: int) -> str:
    if wcswidth(text) <= size:
        return text
    half = (size - 1) * len(text) // wcswidth(text) // 2
    return f"{text[:half]}…{text[-half:]}"


def _head(text: str, size: int) -> str:
    return (
        text if wcswidth(text) <= size else f"{text[: (size - 1) * len(text) // wcswidth(text)]}…"
    )
