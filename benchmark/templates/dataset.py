import torch
from torch import Tensor

from benchmark import Data, Dataset, Files, Hierarchy, Recipe, hookimpl

SIDE = 16


# For images in class folders you need no plugin: use folder(root="photos").
class MineDataset(Dataset):
    """Noisy stripes of five widths, across or down."""

    recipe = Recipe(epochs=10, batch_size=32, lr=0.05, warmup=0.1, grad_clip=1, image_size=SIDE)
    mean, std = (0.5,), (0.25,)  # For pixels in [0, 1].

    # Typed keyword arguments are options: mine(noise=80). Every dataset also gets root= and
    # per_class=.
    def __init__(self, noise: float = 40) -> None:
        self.noise = noise

    # Read your files here: files.read("train.npz") gives the bytes of one in the user's root=.
    def load(self, files: Files) -> Data:
        # Class i is the last name of path i. The names before it are its ancestors.
        paths = [[way, f"{way} {width}"] for way in ("across", "down") for width in range(1, 6)]
        stripes = torch.arange(SIDE) // torch.arange(1, 6)[:, None] % 2
        down = stripes[:, None].expand(-1, SIDE, -1)
        patterns = 96 + 64 * torch.cat([down.transpose(1, 2), down])

        generator = torch.Generator().manual_seed(0)
        labels = torch.arange(1000) % len(paths)
        noise = self.noise * torch.randn(len(labels), SIDE, SIDE, generator=generator)
        # Images are uint8, [n, height, width] or [n, 1 or 3, height, width].
        images = (patterns[labels] + noise).clamp(0, 255).byte()
        tree = Hierarchy.from_paths(paths)
        return Data(images[:800], labels[:800], images[800:], labels[800:], tree)

    # Optional. It gets a whole batch in [0, 1], on the device. Draw from `generator` alone.
    def augment(self, images: Tensor, generator: torch.Generator) -> Tensor:
        shifts = torch.rand(len(images), 1, 1, 1, generator=generator, device=images.device)
        return images + 0.2 * (shifts - 0.5)


@hookimpl
def bench_datasets() -> dict[str, type]:
    return {"mine": MineDataset}
