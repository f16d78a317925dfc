"""The two styles. Only the picture's own square is drawn here; batches add the rest."""

import torch
from torch import Tensor
from torch.nn import functional

from benchmark.api.dataset import Domain

SOLARIZE_FROM = 90
FULL_BLUR_SIDE = 64


def channels_in(domain: Domain, own_channels: int) -> int:
    return own_channels if domain == "plain" else 3


def picture_side(side: int, fill: float) -> int:
    return max(1, round(side * fill))


def middle(canvas: Tensor, side: int) -> Tensor:
    """A view of the central square of [..., height, width, channels]."""
    height, width = canvas.shape[-3:-1]
    return canvas.narrow(-3, (height - side) // 2, side).narrow(-2, (width - side) // 2, side)


def styled(
    pictures: Tensor, domain: Domain, backdrop: Tensor, background: tuple[int, int] | None
) -> Tensor:
    """Square uint8 pictures, [n, side, side, channels], over the middle of `backdrop`."""
    pictures = pictures.expand(-1, -1, -1, 3)
    painted = _museum(pictures) if domain == "museum" else pictures
    if background is None:
        return painted
    luma = (pictures.float() @ torch.tensor([[0.299], [0.587], [0.114]])).round()
    foreground = (luma < background[0]) | (luma > background[1])
    return painted.where(foreground, middle(backdrop, pictures.shape[1]))


def _museum(pictures: Tensor) -> Tensor:
    # In a byte, 255 - x flips every bit.
    solarized = pictures ^ (pictures >= SOLARIZE_FROM).byte().mul_(255)
    # The study blurs a 64 px picture. At full strength that would erase a smaller one.
    strength = min(1, pictures.shape[1] / FULL_BLUR_SIDE)
    return solarized.float().lerp_(_blur(solarized), strength).round_().byte()


def _blur(pictures: Tensor) -> Tensor:
    """Pillow's `ImageFilter.BLUR`: the mean of the 16 pixels on the rim of a 5 × 5 square."""
    side = pictures.shape[1]
    padded = functional.pad(pictures.short(), (0, 0, 2, 2, 2, 2))  # White solarizes to black.
    across = [padded.narrow(2, shift, side) for shift in range(5)]
    ends = across[0] + across[4]
    full = ends + across[1] + across[2] + across[3]
    rim = full.narrow(1, 0, side) + full.narrow(1, 4, side)
    for shift in (1, 2, 3):
        rim += ends.narrow(1, shift, side)
    return rim / 16
