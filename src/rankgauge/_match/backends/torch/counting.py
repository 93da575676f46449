"""Where a target stands in its row of scores, in one fused pass that writes nothing but counts."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

STRETCH = 4096  # scores that one program reads


@triton.jit  # type: ignore[untyped-decorator]
def count_stretch(
    scores: Any,
    own: Any,
    priority: Any,
    own_priority: Any,
    out: Any,
    width: Any,
    row_stride: Any,
    column_stride: Any,
    STRETCH: tl.constexpr,
) -> None:
    """`own` is at least float32, and each score is widened to its type."""
    program, n_stretches = tl.program_id(0).to(tl.int64), tl.cdiv(width, STRETCH)
    row, columns = program // n_stretches, program % n_stretches * STRETCH + tl.arange(0, STRETCH)
    inside, mine = columns < width, tl.load(own + row)
    x = tl.load(scores + row * row_stride + columns * column_stride, inside, 0).to(mine.dtype)
    above, equal = inside & (x > mine), inside & (x == mine)
    ahead = equal & (tl.load(priority + columns, equal, 0) < tl.load(own_priority + row))
    tl.store(out + 4 * program, tl.sum(above.to(tl.int32)))
    tl.store(out + 4 * program + 1, tl.sum(equal.to(tl.int32)))
    tl.store(out + 4 * program + 2, tl.sum(ahead.to(tl.int32)))
    tl.store(out + 4 * program + 3, tl.sum((inside & (x != x)).to(tl.int32)))


def standings(block: Tensor, own: Tensor, priority: Tensor, own_priority: Tensor) -> Tensor:
    """Do what the plain function of this name does."""
    block, own = block.resolve_neg(), own if own.dtype == torch.float64 else own.float()
    n_rows, width = block.shape
    out = priority.new_empty(n_rows, triton.cdiv(width, STRETCH), 4, dtype=torch.int32)
    count_stretch[(out.numel() // 4,)](
        block, own, priority, own_priority, out, width, *block.stride(), STRETCH=STRETCH
    )
    return out.sum(1).T
