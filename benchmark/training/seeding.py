"""Separate random streams, so that one consumer's draws never shift another's."""

import random

import numpy as np
import torch

from benchmark.store.keys import digest


def generator(*stream: object, device: torch.device | str = "cpu") -> torch.Generator:
    return torch.Generator(device).manual_seed(_seed(stream))


def seed_globals(*stream: object) -> None:
    """Seed all that a plugin may draw from."""
    seed = _seed(stream)
    torch.manual_seed(seed)
    np.random.seed(seed)
    random.seed(seed)


def _seed(stream: tuple[object, ...]) -> int:
    return int(digest(stream), 16) % 2**32
