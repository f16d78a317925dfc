import torch
from latentbench_prototypes import Prototypes

from benchmark import Batch, Hierarchy, Task
from benchmark.testing import check


def test_it_passes_bench_check():
    check(Prototypes)


def test_a_prototype_moves_only_when_its_class_is_in_the_batch():
    loss = Prototypes(Task(Hierarchy.from_paths([["a"], ["b"]]), 2, torch.ones(2)), momentum=0.75)
    for label, feature in ((0, [3.0, 0.0]), (1, [0.0, 2.0])):
        features, labels = torch.tensor([feature]), torch.tensor([label])
        loss(Batch(features, features, labels, progress=torch.tensor(1.0)))
    assert loss.prototypes.tolist() == [[0.25, 0], [0, 0.25]]
