import torch
from torch import nn

from benchmark import Regularizer


class Distil(Regularizer):
    def __init__(self):
        super().__init__()
        self.teacher = nn.Sequential(nn.BatchNorm1d(2), nn.Dropout()).requires_grad_(False)
        self.projection = nn.BatchNorm1d(2)

    def forward(self, batch):
        return torch.zeros(())


def test_a_frozen_part_stays_in_eval_mode():
    loss = Distil().train()
    assert not any(module.training for module in loss.teacher.modules())
    assert loss.training
    assert loss.projection.training
