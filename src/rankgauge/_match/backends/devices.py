"""Which back end scores a model. Nothing here imports torch until a device needs it."""

import sys
from collections.abc import Mapping
from typing import Any

from rankgauge._core.errors import InputError, missing_extra, quoted
from rankgauge._core.types import Ints
from rankgauge._match.backends.matrix import Matrix
from rankgauge._match.backends.scorer import Scorer

HOST: tuple[str, ...] = ("cpu", "cpu:0")  # the devices that our own kernels serve


def is_tensor(value: Any) -> bool:
    """Whether this is one of PyTorch's dense tensors."""
    torch: Any = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor) and value.layout is torch.strided


def place_of(arrays: Mapping[str, Any]) -> str:
    """Name the one device that some named arrays are on."""
    places = {name: str(x.device) if is_tensor(x) else "cpu" for name, x in arrays.items()}
    (first, place), *others = places.items()
    for name, other in others:
        if other != place:
            raise InputError(
                f"{first} is on the device {quoted(place)}, and {name} on {quoted(other)}. Move them "
                "to one, or name the one to score on with device=."
            )
    return place


def device_for(asked: Any, arrays: Mapping[str, Any]) -> str | None:
    """Name the device on which torch scores these arrays, or return None for our own kernels."""
    for name, array in arrays.items():
        if is_tensor(array) and array.is_meta:
            raise InputError(f'{name} is on the device "meta", where a tensor has no values.')
    device = place_of(arrays) if asked is None else str(asked)
    if device in HOST:
        return None
    try:
        from rankgauge._match.backends.torch.device import checked_device
    except ImportError:
        raise missing_extra(f"The device {quoted(device)}", "torch") from None
    return checked_device(device)


def matrix_scorer(scores: Any, columns: Ints, asked: Any, rows: Ints | None = None) -> Scorer:
    """Pick the back end for an array or a tensor of scores; `rows` is as for `Matrix`."""
    if (device := device_for(asked, {"scores": scores})) is not None:
        from rankgauge._match.backends.torch.matrix import TorchMatrix

        return TorchMatrix(scores, columns, device, rows)
    if is_tensor(scores):
        scores = scores.cpu()
        if scores.element_size() > 2 or not scores.is_floating_point():
            scores = scores.numpy(force=True)
    return Matrix(scores, columns, rows)
