"""Each similarity as a plain dot product of prepared vectors, which is what a back end ranks by.

The arithmetic is written in what NumPy and PyTorch have in common, so a tensor stays on its device.
"""

import math
import sys
from typing import Any

import numpy as np

from rankgauge._core.kernels import kernels
from rankgauge._core.types import Floats
from rankgauge._match.backends.blocks import needs_double

_SAMPLE = 512  # documents from which `L2` takes its centre and scale


class Dot:
    def __init__(self, queries: Any, documents: Any) -> None:
        self.is_double = needs_double(queries) or needs_double(documents)
        self.width = documents.shape[1]  # of a prepared vector

    def queries(self, vectors: Any) -> Any:
        return self.documents(vectors)

    def documents(self, vectors: Any) -> Any:
        return self._floats(vectors)

    def reported(self, queries: Any, rows: Any, scores: Floats) -> Floats:
        """Turn products into what people know. `rows` gives each one's place in `queries`."""
        return scores

    def _floats(self, vectors: Any) -> Any:
        if isinstance(vectors, np.ndarray):
            return np.require(
                vectors, np.float64 if self.is_double else np.float32, ["C", "A", "E"]
            )
        vectors = vectors.detach().contiguous()  # or else equal vectors may be summed differently
        return vectors.double() if self.is_double else vectors.float()


class Cosine(Dot):
    def documents(self, vectors: Any) -> Any:
        vectors, xp = self._floats(vectors), _library(vectors)
        with np.errstate(all="ignore"):  # the back end names a vector that is not finite
            squares = _squares(vectors)
            unit = vectors / self._floats(xp.sqrt(squares)[:, None])
            # Zero vectors, and those whose length is too large or too small for their own type.
            odd = ~((squares > 1e-60) & (squares < 1e60))
            if odd.any():
                largest = xp.amax(abs(vectors[odd]), axis=1)[:, None]
                scaled = vectors[odd] / (largest + (largest == 0))
                lengths = self._floats(xp.sqrt(_squares(scaled))[:, None])
                unit[odd] = scaled / (lengths + (lengths == 0))
        return unit


class L2(Dot):
    """-|q - d|² / 2 is q·d - |d|² / 2, but for a term that all of a query's documents share.

    The two terms nearly cancel for close vectors far from the origin, so both sides are moved to
    the documents' middle, and multiplied in float64. The middle is made of given coordinates and
    the scale is a power of two, so whole numbers stay exact, and equal distances equal.
    """

    def __init__(self, queries: Any, documents: Any) -> None:
        self.is_double, self.width = True, documents.shape[1] + 1
        sample = _on_host(self._floats(documents[:: len(documents) // _SAMPLE + 1]))
        sample = np.nan_to_num(sample, nan=0, posinf=0, neginf=0)
        self._centre = np.sort(sample, axis=0)[len(sample) // 2]
        with np.errstate(over="ignore"):
            squares = np.sort(np.nan_to_num(_squares(sample - self._centre)))
        low, self._usual, high = (float(squares[len(squares) * i // 4]) for i in (1, 2, 3))
        # One coordinate far above the others would leave the int8 screen nothing to rule out.
        self._scale = 2.0 ** (math.frexp(high - low)[1] // 2 - 1)

    def queries(self, vectors: Any) -> Any:
        moved = self._moved(vectors)
        moved[:, -1] = self._scale
        return moved

    def documents(self, vectors: Any) -> Any:
        moved = self._moved(vectors)
        with np.errstate(over="ignore", invalid="ignore"):
            moved[:, -1] = (self._usual - _squares(moved)) / (2 * self._scale)
        return moved

    def reported(self, queries: Any, rows: Any, scores: Floats) -> Floats:
        squares = _on_host(_squares(self._moved(queries)))[rows] + self._usual - 2 * scores
        distances: Floats = np.sqrt(np.maximum(squares, 0))
        return 0.0 - distances

    def _moved(self, vectors: Any) -> Any:
        """Return the vectors less the centre, with one more coordinate, which is 0."""
        if isinstance(vectors, np.ndarray):
            moved = np.zeros((len(vectors), self.width), np.float64)
            np.subtract(vectors, self._centre, out=moved[:, :-1])
            return moved
        vectors = self._floats(vectors)
        moved = vectors.new_zeros((len(vectors), self.width))
        moved[:, :-1] = vectors - vectors.new_tensor(self._centre)
        return moved


class Hamming(Dot):
    """With bits as 1 and -1, a product is the number of bits less twice the distance."""

    def __init__(self, queries: Any, documents: Any) -> None:
        self.is_double, self.width = False, 8 * documents.shape[1]

    def documents(self, vectors: Any) -> Any:
        if isinstance(vectors, np.ndarray):
            bits = np.unpackbits(vectors.view(np.uint8), axis=1).view(np.int8)
            return self._floats(2 * bits - 1)
        bits = (vectors[:, :, None] >> vectors.new_tensor(range(8))) & 1
        return 2 * self._floats(bits.reshape(len(vectors), self.width)) - 1

    def reported(self, queries: Any, rows: Any, scores: Floats) -> Floats:
        negated: Floats = (scores - self.width) / 2
        return negated


SIMILARITIES = {"cosine": Cosine, "dot": Dot, "l2": L2, "hamming": Hamming}


def _library(vectors: Any) -> Any:
    return np if isinstance(vectors, np.ndarray) else sys.modules["torch"]


def _squares(vectors: Any) -> Any:
    """Return each vector's squared length, in float64."""
    if isinstance(vectors, np.ndarray):
        return kernels.squares(vectors)
    return _library(vectors).cat([part.double().square().sum(1) for part in vectors.split(1 << 14)])


def _on_host(values: Any) -> Floats:
    return np.asarray(values if isinstance(values, np.ndarray) else values.cpu())
