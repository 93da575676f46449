"""The arrays that pass between steps."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Bools: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]
Places: TypeAlias = NDArray[np.int32] | Ints
Reals: TypeAlias = NDArray[np.floating[Any]]
