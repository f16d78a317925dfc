from benchmark.testing import check


def test_it_is_installed_and_passes_bench_check() -> None:
    check("latentbench-mine.mine")
