"""Which device a job goes to, and how many may run at once."""

from collections.abc import Sequence

import torch

from benchmark.training.hardware import choose_threads

MOST_ON_A_DEVICE = {"cpu": 32, "cuda": 4, "mps": 1}


class Placement:
    """Small jobs share a device. A heavy one has an accelerator to itself, or its CPU threads."""

    def __init__(self, devices: Sequence[torch.device], cores: int, jobs: int | None) -> None:
        default = min(max(cores, len(devices)), MOST_ON_A_DEVICE[devices[0].type] * len(devices))
        self.most_workers = jobs or default
        self._on_cpu = devices[0].type == "cpu"
        each = -(-self.most_workers // len(devices))
        self._capacity = max(cores, each) if self._on_cpu else each
        self._loads: dict[torch.device, dict[str, int]] = {device: {} for device in devices}
        self._had_company: set[str] = set()

    def place(self, key: str, heavy: bool, alone: bool) -> torch.device | None:
        """The emptiest device, if the job fits there now."""
        whole = alone or (heavy and not self._on_cpu)
        load = self._capacity if whole else min(self._capacity, choose_threads(heavy))
        device, there = min(self._loads.items(), key=lambda item: sum(item[1].values()))
        busy = sum(map(len, self._loads.values()))
        if busy >= self.most_workers or sum(there.values()) + load > self._capacity:
            return None
        self._had_company.discard(key)
        there[key] = load
        self._had_company.update(there if len(there) > 1 else ())
        return device

    def free(self, key: str) -> None:
        for there in self._loads.values():
            there.pop(key, None)

    def had_company(self, key: str) -> bool:
        return key in self._had_company
