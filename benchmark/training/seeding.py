"""Separate random streams, so that one consumer's draws never shift another's."""

import pickle
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.random.mtrand import get_bit_generator, set_bit_generator

from benchmark.store.keys import digest

CPU = torch.device("cpu")


def generator(*stream: object, device: torch.device = CPU) -> torch.Generator:
    return torch.Generator(device).manual_seed(_seed(stream))


class RandomStream:
    """Inside `with`, the global generators of torch, NumPy and Python draw from this stream.

    Leaving puts theirs back, and entering again goes on where the stream was left.
    """

    def __init__(self, *stream: object, device: torch.device = CPU) -> None:
        self._torch = {each: generator(*stream, device=each).get_state() for each in {CPU, device}}
        self._numpy: np.random.BitGenerator = np.random.MT19937(_seed(stream))
        self._python = random.Random(_seed(stream)).getstate()

    def __enter__(self) -> None:
        self._swap()

    def __exit__(self, *exception: object) -> None:
        self._swap()

    @contextmanager
    def left(self) -> Iterator[None]:
        """Inside its own `with`, steps out of it for a while."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def state(self) -> list[Any]:
        """Where it was left."""
        return [
            {d.type: state for d, state in self._torch.items()},
            self._numpy.state,
            self._python,
        ]

    def position(self, with_torch: bool = True) -> bytes:
        """Where it was left, for comparing."""
        drawn = [state.numpy() for state in self._torch.values() if with_torch]
        return pickle.dumps([drawn, self._numpy.state, self._python])

    def restore(self, state: list[Any]) -> None:
        by_type, self._numpy.state, self._python = state
        self._torch = {device: by_type[device.type] for device in self._torch}

    def _swap(self) -> None:
        for device, state in self._torch.items():
            if device == CPU:
                self._torch[device] = torch.get_rng_state()
                torch.set_rng_state(state)
            else:
                module = torch.get_device_module(device)
                self._torch[device] = module.get_rng_state(device)
                module.set_rng_state(state, device)
        numpy, python = get_bit_generator(), random.getstate()
        set_bit_generator(self._numpy)
        random.setstate(self._python)
        self._numpy, self._python = numpy, python


def _seed(stream: tuple[object, ...]) -> int:
    return int(digest(stream), 16) % 2**32
