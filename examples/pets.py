from benchmark import Crop, Data, Dataset, Files, Hierarchy, Recipe, all_of, hookimpl

# The addresses, checksums and layout are those that torchvision's OxfordIIITPet uses.
SITE = "https://www.robots.ox.ac.uk/~vgg/data/pets/data"
IMAGES = {f"{SITE}/images.tar.gz": "5c4f3ee8e5d25df40f4fd59a7f44e54c"}
LISTS = {f"{SITE}/annotations.tar.gz": "95a8c909bbe2e81eed6a22bccdf3f68f"}
SPECIES = {"1": "cat", "2": "dog"}


class Pets(Dataset):
    """The Oxford-IIIT Pet dataset (Parkhi et al., 2012): breeds of cats and dogs."""

    recipe = Recipe(epochs=60, batch_size=64, warmup=0.05, image_size=96)
    crop = Crop(least_area=0.35)
    mean, std = (0.5,), (0.25,)

    def load(self, files: Files) -> Data:
        lists = files.find("trainval.txt", lambda folder: folder.file("trainval.txt"), [LISTS])
        folder = files.find("images/", lambda folder: folder.name == "images", [IMAGES])
        photos = {file.name: file for file in folder.files}

        # A row is an image, its breed's number, its species' and one more.
        splits = [
            [line.split() for line in text.read().decode().splitlines()]
            for name in ("trainval.txt", "test.txt")
            if (text := lists.file(name))
        ]
        missing = [row[0] for rows in splits for row in rows if f"{row[0]}.jpg" not in photos]
        missing += ["test.txt"] * (len(splits) < 2)
        if missing:
            raise all_of([f"{name} is missing" for name in missing])

        paths = {int(row[1]): [SPECIES[row[2]], row[0].rpartition("_")[0]] for row in splits[0]}
        tree = Hierarchy.from_paths(paths[number] for number in sorted(paths))
        # Files are decoded once, at the size that a run needs.
        train = [photos[f"{row[0]}.jpg"] for row in splits[0]]
        test = [photos[f"{row[0]}.jpg"] for row in splits[1]]
        train_labels, test_labels = ([int(row[1]) - 1 for row in rows] for rows in splits)
        return Data(train, train_labels, test, test_labels, tree)


@hookimpl
def bench_datasets() -> dict[str, type]:
    return {"pets": Pets}
