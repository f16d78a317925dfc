import pytest
from hypothesis import given

from benchmark import Hierarchy, InputError, Skip
from generated import common_height, path_length, trees

PATHS = [["animal", "dog", "pug"], ["animal", "dog", "collie"], ["animal", "trout"], ["rock"]]


@given(trees())
def test_path_lengths_count_edges(tree):
    expected = [[path_length(one, other) for other in tree.paths] for one in tree.paths]
    assert tree.path_lengths().tolist() == expected


def test_a_shallow_leaf_stands_for_itself():
    tree = Hierarchy.from_paths(PATHS, levels=["coarse", "mid"])
    assert tree.level_map("coarse").tolist() == [0, 0, 0, 1]
    assert tree.level_map("mid").tolist() == [0, 0, 1, 2]
    assert tree.ancestors().tolist() == [[0, 0, 0, 1], [0, 0, 1, 2], [0, 1, 2, 3]]


def test_levels_thin_the_tree_and_a_node_is_its_whole_path():
    paths = [["a", "small", "x"], ["a", "small", "y"], ["a", "big", "x"], ["b", "small", "x"]]
    tree = Hierarchy.from_paths(paths, levels=["coarse", "mid"], default_levels=["coarse"])
    assert tree.path_lengths()[0].tolist() == [0, 2, 2, 4]
    assert tree.path_lengths(["mid"])[0].tolist() == [0, 2, 4, 4]
    assert tree.path_lengths(["mid", "coarse"])[0].tolist() == [0, 2, 4, 6]


def test_any_level_can_be_the_coarse_one():
    tree = Hierarchy.from_paths(PATHS, levels=["kingdom", "family"], coarse="family")
    assert tree.level_map("coarse").tolist() == [0, 0, 1, 2]
    assert tree.subset([3, 1, 0]).level_map("coarse").tolist() == [0, 1, 1]


def test_a_level_that_the_tree_lacks_skips_but_a_misspelled_one_is_an_error():
    tree = Hierarchy.from_paths(PATHS)
    with pytest.raises(Skip, match="no coarsest level"):
        tree.path_lengths(["coarsest"])
    with pytest.raises(InputError, match="Did you mean 'coarse'"):
        tree.path_lengths(["corase"])


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ([], "one list of names"),
        (["dog", "cat"], "one list of names"),
        ([["a", "b"], ["a", "b"]], "'a/b' is listed twice"),
        ([["a"], ["a", "b"]], "'a' has other classes below it"),
    ],
)
def test_bad_trees_are_refused(paths, message):
    with pytest.raises(InputError, match=message):
        Hierarchy.from_paths(paths)


@given(trees())
def test_common_heights_are_those_of_a_search(tree):
    expected = [[common_height(tree, one, other) for other in tree.paths] for one in tree.paths]
    assert tree.common_heights().tolist() == expected
    assert tree.depths().tolist() == list(map(len, tree.paths))
