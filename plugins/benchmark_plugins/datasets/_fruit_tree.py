"""Fruits-360's varieties by kind and family. The grouping is this project's, and model-labelled."""

import re

from benchmark_plugins.datasets._class_folders import loose

# The 131 varieties of 2020, by family and kind. A kind with none came in a later release.
TREE = {
    "pome": {
        "apple": "Apple Braeburn, Apple Crimson Snow, Apple Golden 1, Apple Golden 2, "
        "Apple Golden 3, Apple Granny Smith, Apple Pink Lady, Apple Red 1, Apple Red 2, "
        "Apple Red 3, Apple Red Delicious, Apple Red Yellow 1, Apple Red Yellow 2",
        "pear": "Pear, Pear 2, Pear Abate, Pear Forelle, Pear Kaiser, Pear Monster, Pear Red, "
        "Pear Stone, Pear Williams",
        "quince": "Quince",
    },
    "stone fruit": {
        "apricot": "Apricot",
        "cherry": "Cherry 1, Cherry 2, Cherry Rainier, Cherry Wax Black, Cherry Wax Red, "
        "Cherry Wax Yellow",
        "nectarine": "Nectarine, Nectarine Flat",
        "peach": "Peach, Peach 2, Peach Flat",
        "plum": "Plum, Plum 2, Plum 3",
    },
    "citrus": {
        "grapefruit": "Grapefruit Pink, Grapefruit White, Pomelo Sweetie",
        "kumquat": "Kumquats",
        "lemon": "Lemon, Lemon Meyer",
        "lime": "Limes",
        "mandarin": "Clementine, Mandarine, Tangelo",
        "orange": "Orange",
    },
    "berry": {
        "blackberry": "",
        "blueberry": "Blueberry, Huckleberry",
        "currant": "Redcurrant",
        "gooseberry": "",
        "grape": "Grape Blue, Grape Pink, Grape White, Grape White 2, Grape White 3, Grape White 4",
        "mulberry": "Mulberry",
        "raspberry": "Raspberry",
        "strawberry": "Strawberry, Strawberry Wedge",
    },
    "tropical": {
        "avocado": "Avocado, Avocado ripe",
        "banana": "Banana, Banana Lady Finger, Banana Red",
        "cactus fruit": "Cactus fruit, Pitahaya Red",
        "carambola": "Carambula",
        "cherimoya": "",
        "date": "Dates",
        "fig": "Fig",
        "guava": "Guava",
        "kiwi": "Kiwi",
        "lychee": "Lychee, Rambutan",
        "mango": "Mango, Mango Red",
        "mangosteen": "Mangostan",
        "papaya": "Papaya",
        "passion fruit": "Granadilla, Maracuja, Passion Fruit",
        "persimmon": "Kaki",
        "pineapple": "Pineapple, Pineapple Mini",
        "pomegranate": "Pomegranate",
        "salak": "Salak",
    },
    "gourd": {
        "cucumber": "Cucumber Ripe, Cucumber Ripe 2",
        "melon": "Cantaloupe 1, Cantaloupe 2, Melon Piel de Sapo",
        "watermelon": "Watermelon",
        "zucchini": "",
    },
    "nightshade": {
        "eggplant": "Eggplant",
        "pepino": "Pepino",
        "pepper": "Pepper Green, Pepper Orange, Pepper Red, Pepper Yellow",
        "physalis": "Physalis, Physalis with Husk",
        "tamarillo": "Tamarillo",
        "tomato": "Tomato 1, Tomato 2, Tomato 3, Tomato 4, Tomato Cherry Red, Tomato Heart, "
        "Tomato Maroon, Tomato Yellow, Tomato not Ripened",
    },
    "nut": {
        "almond": "",
        "cashew": "",
        "chestnut": "Chestnut",
        "coconut": "Cocos",
        "hazelnut": "Hazelnut, Nut Forest",
        "peanut": "",
        "pecan": "Nut Pecan",
        "pistachio": "",
        "walnut": "Walnut",
    },
    "root and bulb": {
        "beetroot": "Beetroot",
        "carrot": "",
        "garlic": "",
        "ginger": "Ginger Root",
        "onion": "Onion Red, Onion Red Peeled, Onion White",
        "potato": "Potato Red, Potato Red Washed, Potato White",
        "sweet potato": "Potato Sweet",
    },
    "other vegetable": {
        "bean": "",
        "cabbage": "",
        "cauliflower": "Cauliflower",
        "corn": "Corn, Corn Husk",
        "kohlrabi": "Kohlrabi",
    },
}
OTHER_NAMES = {"blackberrie": "blackberry", "caju": "cashew", "pitahaya": "cactus fruit"}
UNKNOWN_FAMILY = "unknown"


def _key(name: str) -> str:
    """Releases write Apple Braeburn, Apple Braeburn 1 and apple_braeburn_1."""
    return loose(name).removesuffix(" 1")


def _words(name: str) -> tuple[str, ...]:
    return tuple(word.removesuffix("s") for word in re.findall(r"[^\W\d]+", loose(name)))


_KINDS = {kind: (family, kind) for family, kinds in TREE.items() for kind in kinds}
PATHS_OF_2020 = {
    _key(variety): (family, kind, variety)
    for family, kinds in TREE.items()
    for kind, varieties in kinds.items()
    for variety in filter(None, varieties.split(", "))
}
_PLACE_OF_PHRASE = {
    **{_words(family): (family, family) for family in TREE},
    **{_words(name): _KINDS[kind] for name, kind in OTHER_NAMES.items()},
    **{_words(path[2]): path[:2] for path in PATHS_OF_2020.values()},
    **{_words(kind): place for kind, place in _KINDS.items()},
}


def path_of(name: str) -> tuple[str, ...]:
    """A later variety goes by the first and longest known phrase in its name."""
    if _key(name) in PATHS_OF_2020:
        return PATHS_OF_2020[_key(name)]
    words = _words(name) or (loose(name),)
    for start in range(len(words)):
        for end in range(len(words), start, -1):
            if place := _PLACE_OF_PHRASE.get(words[start:end]):
                return (*place, name)
    return UNKNOWN_FAMILY, words[0], name
