import csv
import io
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark import Files, InputError
from benchmark_plugins.datasets.folder import ImageFolder
from generated import trees
from pictures import fill, put

CLASSES = ("Pug", "red_fox", "café", "007")
CLEAN = """kingdom,family,species
animal,dog,Pug
animal,dog,red_fox
animal,spy,007
plant,bean,café
"""
PATHS = (
    *(("animal", "spy", "007"), ("animal", "dog", "Pug")),
    *(("plant", "bean", "café"), ("animal", "dog", "red_fox")),
)


def tree_of(text, classes=CLASSES, **options):
    with TemporaryDirectory() as folder:
        root = fill(Path(folder, "photos"), dict.fromkeys(classes, 2))
        file = put(Path(folder, "tree.csv"), text if isinstance(text, bytes) else text.encode())
        return ImageFolder(file, **options).load(Files(root, Path())).hierarchy


def each_row(change):
    return "\n".join(change(line.split(",")) for line in CLEAN.splitlines())


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", " , ", " | ")),
        CLEAN.upper(),
        CLEAN.replace("red_fox", "Red Fox").replace("007", "7"),
        CLEAN.replace("\n", "\n,,\n\n"),
        f"sep=,\nMy species, 2024\n\n{CLEAN}",
        f"{CLEAN}animal,dog,pug\nanimal,cat,lynx\nfungus,mould,yeast\n",
        each_row(lambda cells: ",".join(["", *cells, "", ""])),
        each_row(lambda cells: ",".join(f'"{cell}"' for cell in cells)),
        each_row(lambda cells: ",".join(cells[::-1])),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_tree(text):
    tree = tree_of(text)
    assert (tree.paths, tree.inner_levels) == (PATHS, ("kingdom", "family"))


def test_a_table_needs_no_header_and_the_coarse_level_can_be_chosen():
    assert tree_of(CLEAN.partition("\n")[2]).paths == PATHS
    assert tree_of(CLEAN).level_map("coarse").tolist() == [0, 0, 1, 0]
    assert tree_of(CLEAN, coarse="Family").level_map("coarse").tolist() == [0, 1, 2, 1]


def test_an_empty_cell_moves_no_other_level():
    text = "top,sub-top,family,species\na,x,dog,pug\na,x,dog,red_fox\nb,,low,café\nb,,low,007\n"
    assert tree_of(text, coarse="family").level_map("coarse").tolist() == [0, 1, 0, 1]
    assert tree_of(text, coarse="sub-top").coarse == "sub_top"


def test_numbered_classes_and_ragged_rows_may_come_first():
    numbered = tree_of("class,group\n0,0\n1,0\n2,1\n3,1\n", "0123")
    assert numbered.level_map("coarse").tolist() == [0, 0, 1, 1]
    ragged = tree_of("pug,dog,animal\nfern,plant\n", ["pug", "fern"])
    assert ragged.paths == (("plant", "fern"), ("animal", "dog", "pug"))


@given(trees().filter(lambda tree: tree.num_classes > 1), st.sampled_from(",;\t "), st.data())
def test_a_tree_comes_back_from_its_table_and_from_its_edges(tree, separator, data):
    nodes = [["".join(path[: n + 1]) for n in range(len(path) - 1)] for path in tree.paths]
    rows = [["root", *above, path[-1]] for above, path in zip(nodes, tree.paths, strict=True)]
    rows.append(["root", "top", "other"])
    edges = sorted({edge for row in rows for edge in pairwise(row)})
    for listed in (rows, edges, [edge[::-1] for edge in edges]):
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows(data.draw(st.permutations(listed)))
        found = tree_of(text.getvalue(), [row[-1] for row in rows])
        assert set(found.paths) == {tuple(row[1:]) for row in rows}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("Pug", "Pig"), "the class 'Pug' is missing from"),
        (CLEAN + "animal,cat,pug\n", r"animal > dog \(row 2\), animal > cat \(row 6\)"),
        (CLEAN.replace("animal,spy", ",spy"), "row 4: the top level of '007' is empty"),
        ("a pug\na red_fox\nb café\nb 007\na b\nb a\n", "rows (5, 6|6, 5): a cycle"),
        ("a pug\npug red_fox\nb café\nb 007\n", "'Pug' has images of its own"),
        ("a,b\nc,d\n", "no column of"),
        ("1,x,pug\n2,x,red_fox\n3,y,café\n4,y,007\n", "keep only the levels' columns"),
        (CLEAN.replace("animal,dog,red", "plant,dog,red"), "'dog' has more than one parent"),
        (CLEAN.replace("animal,spy", "dog,animal"), "a cycle"),
        (each_row(lambda cells: ",".join([*cells, "a remark"])), "classes in column 3"),
        ("a b\nb pug\nb red_fox\nc café\nc 007\na c # check\n", "row 6: write just a parent"),
        ("a b\nb pug\nb red_fox\nc café\nbig c 007\na c\n", "row 5: write just a parent"),
        ("animal\n  pug\n  red_fox\n  007\nplant\n  café\n", "no class has a parent"),
        (CLEAN.encode("utf-16"), 'Save it as "CSV UTF-8"'),
    ],
)
def test_a_wrong_tree_is_refused_with_its_rows(text, message):
    with pytest.raises(InputError, match=message):
        tree_of(text)
