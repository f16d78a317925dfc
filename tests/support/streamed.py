"""A plugin file whose BREEDS is read from disk, however small it is."""

from benchmark import hookimpl
from benchmark.data import batches
from benchmark_plugins.datasets.breeds import Breeds

batches.SHARE_OF_FREE_MEMORY = batches.LARGEST_RESIDENT_BYTES = 0


class Streamed(Breeds):
    pass


@hookimpl
def bench_datasets():
    return {"streamed": Streamed}
