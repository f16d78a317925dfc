import numpy as np
from sklearn.datasets import load_digits

from benchmark import Files
from benchmark_plugins.datasets.digits import Digits


def test_the_split_is_fixed_and_no_image_is_on_both_sides(tmp_path):
    data = Digits().load(Files(None, tmp_path))
    assert (len(data.train_images), len(data.test_images)) == (1352, 445)
    assert not {i.tobytes() for i in data.train_images} & {i.tobytes() for i in data.test_images}


def test_root_reads_a_copy_of_the_table(tmp_path):
    np.savetxt(tmp_path / "digits.csv.gz", np.c_[load_digits(return_X_y=True)], "%d", ",")
    own, bundled = (Digits().load(Files(root, tmp_path)) for root in (tmp_path, None))
    assert np.array_equal(own.train_images, bundled.train_images)
    assert np.array_equal(own.test_labels, bundled.test_labels)


def test_mid_nests_under_both_coarse_levels():
    parity, size = Digits().hierarchy, Digits(coarse="size").hierarchy
    assert parity.level_map("coarse").tolist() == [0, 1] * 5
    assert size.level_map("coarse").tolist() == [0] * 5 + [1] * 5
    for tree in (parity, size):
        assert tree.level_map("mid").tolist() == [0, 1, 0, 1, 0, 2, 3, 2, 3, 2]
        assert tree.path_lengths().unique().tolist() == [0, 2, 4]
