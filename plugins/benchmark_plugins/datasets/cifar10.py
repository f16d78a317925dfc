from benchmark import Dataset, Hierarchy, hookimpl
from benchmark_plugins.datasets._cifar import Cifar, parquet_name

CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")
VEHICLES = ("airplane", "automobile", "ship", "truck")
HUB = (
    "https://huggingface.co/datasets/uoft-cs/cifar10/resolve/"
    "0b2714987fa478483af9968de7c934580d0bb9a2/plain_text/"
)


class Cifar10(Cifar):
    """CIFAR-10's 60,000 photos of 32 px (Krizhevsky), as animals and vehicles.

    Downloaded on first use, unless `root` holds the Python archive, torchvision's folder, the two
    Parquet files, or train/ and test/ of class folders.
    """

    title = "CIFAR-10"
    hierarchy = Hierarchy.from_paths(
        ["vehicles" if name in VEHICLES else "animals", name] for name in CLASSES
    )
    pickles = {"train": [f"data_batch_{n}" for n in range(1, 6)], "test": ["test_batch"]}  # noqa: RUF012
    label = "label"
    sources = (
        {
            HUB + parquet_name("train"): (
                "8428b53a88a11ac374111006708df51469e315a22ac6d66470afd9c78d2ae883"
            ),
            HUB + parquet_name("test"): (
                "841389e6f2d64f28bf17310e430aebac20ec3ba611a3c5e231dc93c645ce84de"
            ),
        },
        {
            "https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz": (
                "c58f30108f718f92721af3b95e74349a"
            )
        },
    )
    official = "8fa7689c9c48256085f41d96bf884768"


@hookimpl
def bench_datasets() -> dict[str, type[Dataset]]:
    return {"cifar10": Cifar10}
