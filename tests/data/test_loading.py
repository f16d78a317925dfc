from dataclasses import replace

import numpy as np
import pytest

from benchmark import Data, Dataset, Files, Hierarchy, InputError
from benchmark.data.loading import load

LABELS = np.arange(12) % 3
IMAGES = np.arange(12, dtype=np.uint8)[:, None, None].repeat(8, 1).repeat(8, 2)
DATA = Data(IMAGES, LABELS, IMAGES + 12, LABELS, Hierarchy.from_paths([["a"], ["b"], ["c"]]))


def loaded(per_class=None, std=1, **changes):
    class Given(Dataset):
        def load(self, files):
            self.std = [std]
            return replace(DATA, **changes)

    return load(Given(), Files(None, None), per_class)


def test_a_subsample_keeps_images_with_their_labels_and_says_what_it_is():
    data, pixels = loaded(per_class=2)
    for split, first in ((data.splits.train, 0), (data.splits.test, 12)):
        numbers = pixels[split.rows.numpy(), 0, 0, 0]
        assert split.class_counts.tolist() == [2, 2, 2]
        assert LABELS[numbers - first].tolist() == split.labels.tolist()
    assert "at most 2" in data.notes[0]


def test_the_fingerprint_knows_pixels_labels_tree_and_splits():
    variants = [
        {},
        {"test_images": IMAGES + 13},
        {"train_labels": LABELS[::-1]},
        {"hierarchy": Hierarchy.from_paths([["x", "a"], ["x", "b"], ["c"]])},
        {"new_classes": [1]},
        {"target_classes": [1]},
    ]
    assert len({loaded(**changes)[0].fingerprint for changes in variants}) == len(variants)
    assert loaded(train_labels=LABELS.astype(np.uint8))[0].fingerprint == loaded()[0].fingerprint


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train_images": IMAGES / 255}, "must be uint8"),
        ({"train_images": IMAGES[..., None].repeat(3, 3)}, r"not uint8 \[12, 8, 8, 3\]"),
        ({"test_labels": LABELS[1:]}, "12 test images and 11 labels"),
        ({"test_labels": LABELS + 1}, "from 0 to 2"),
        ({"train_labels": LABELS % 2}, "no training image: c"),
        ({"new_classes": [3]}, "new_classes must number some of the classes"),
    ],
)
def test_bad_data_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        loaded(**changes)


def test_normalization_that_is_set_while_loading_is_in_the_fingerprint():
    assert loaded(std=0.3)[0].fingerprint != loaded(std=0.5)[0].fingerprint
