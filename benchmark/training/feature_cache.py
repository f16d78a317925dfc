"""Features that this process has computed, so that a frozen encoder sees each image once."""

from collections.abc import Callable

from torch import Tensor

MOST_BYTES = 256 << 20

_latest_last: dict[str, Tensor] = {}


def remembered(key: str, compute: Callable[[], Tensor]) -> Tensor:
    """A copy, since a plugin may change it."""
    features = _latest_last.pop(key) if key in _latest_last else compute()
    if features.nbytes > MOST_BYTES:
        return features
    _latest_last[key] = features
    while sum(kept.nbytes for kept in _latest_last.values()) > MOST_BYTES:
        del _latest_last[next(iter(_latest_last))]
    return features.clone()
