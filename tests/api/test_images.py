import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmark import Hierarchy, ImageSet

TREE = Hierarchy.from_paths([["a"], ["b"], ["c"], ["d"]])
image_sets = st.lists(st.integers(0, 3), min_size=1).map(
    lambda labels: ImageSet(torch.arange(len(labels)), torch.tensor(labels), TREE, "plain")
)


@given(image_sets)
def test_dealing_alternates_within_each_class(images):
    first, second = images.deal()
    for label in range(4):
        rows = images.rows[images.labels == label].tolist()
        assert first.rows[first.labels == label].tolist() == rows[0::2]
        assert second.rows[second.labels == label].tolist() == rows[1::2]


@given(image_sets)
def test_picking_classes_keeps_each_image_with_its_class(images):
    picked = images.of_classes([3, 1])
    names = [TREE.class_names[label] for label in images.labels]
    assert picked.rows.tolist() == [row for row, name in enumerate(names) if name in "bd"]
    assert [picked.hierarchy.class_names[label] for label in picked.labels] == [
        names[row] for row in picked.rows
    ]
