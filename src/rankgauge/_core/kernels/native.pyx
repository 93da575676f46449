# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False, auto_pickle=False
"""The compiled kernels. Each is documented on its NumPy twin, in `fallback/`."""

cimport cython
from cython cimport floating
from libc.math cimport INFINITY, NAN, fabs, frexp, ldexp
from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

import numpy as np

include "ids.pxi"
include "text.pxi"
include "buffers.pxi"
include "walk.pxi"
include "group.pxi"
include "sums.pxi"
include "match.pxi"
include "leading.pxi"
include "scan.pxi"
include "rows.pxi"
include "search.pxi"
include "screen.pxi"
