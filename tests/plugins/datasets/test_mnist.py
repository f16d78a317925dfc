import gzip
import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest

import benchmark
from benchmark import Files, InputError
from benchmark_plugins.datasets.mnist import Mnist
from runs import records, stored_trainings, to_do

NAMES = [name for name, _ in Mnist.checksums]
RUN = "run -l erm -p standard --seeds 1 --set epochs=1 --device cpu"


def idx(array):
    header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
    return header + array.astype(np.uint8).tobytes()


@pytest.fixture
def copy(site):
    """A folder of four small idx files."""
    folder = site.folder
    images = np.random.default_rng(0).integers(256, size=(30, 28, 28))
    arrays = [images[:20], np.arange(20) % 10, images[20:], np.arange(10)]
    for name, array in zip(NAMES, arrays, strict=True):
        (folder / f"{name}.gz").write_bytes(gzip.compress(idx(array)))
    return folder


@pytest.fixture
def server(site, copy, monkeypatch, tmp_path):
    """Points MNIST at a local server of `copy`, and the user's cache at a fresh folder."""
    contents = [gzip.decompress((copy / f"{name}.gz").read_bytes()) for name in NAMES]
    checksums = [hashlib.md5(content).hexdigest() for content in contents]
    monkeypatch.setattr(Mnist, "checksums", tuple(zip(NAMES, checksums, strict=True)))
    monkeypatch.setattr(Mnist, "mirror", site.url)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    return site


def test_downloads_once_into_the_users_cache(bench, server):
    assert "not downloaded yet" in bench(f"{RUN} -d mnist --dry-run").stdout
    assert not Path("home").exists()
    bench(f"{RUN} -d mnist")
    assert len(list(Path("home").glob("**/latentbench/mnist/*.gz"))) == 4
    server.go_offline()
    assert to_do(bench(f"{RUN} -d mnist")) == (0, 0)


def test_a_wrong_download_is_not_kept(bench, server, copy):
    (copy / f"{NAMES[0]}.gz").write_bytes(gzip.compress(idx(np.zeros((20, 28, 28)))))
    error = bench(f"{RUN} -d mnist --data-dir data", status=2).stderr
    assert f"{NAMES[0]}.gz fails its checksum" in error
    assert not list(Path("data").rglob("*.gz"))


def test_offline_the_error_says_what_to_put_where_and_that_works(bench, server, copy):
    server.go_offline()
    error = bench(f"{RUN} -d mnist --data-dir data", status=2).stderr
    assert f"Put these files in {Path('data/mnist')}" in error
    assert all(f"{Mnist.mirror}/{name}.gz" in error for name in NAMES)

    shutil.copytree(copy, "data/mnist", dirs_exist_ok=True)
    assert to_do(bench(f"{RUN} -d mnist --data-dir data --dry-run")) == (1, 1)
    Path(f"data/mnist/{NAMES[3]}.gz").write_bytes(gzip.compress(idx(np.zeros(10))))
    assert "fails its checksum" in bench(f"{RUN} -d mnist --data-dir data", status=2).stderr


def test_moving_or_repacking_the_data_reruns_nothing_but_changing_it_does(bench, copy, tmp_path):
    assert "not the official MNIST" in bench(f"{RUN} -d 'mnist(root=\"{copy}\")'").stdout
    trained = stored_trainings()
    assert str(tmp_path) not in str(records())

    raw = Path("moved here/data/MNIST/raw")
    raw.mkdir(parents=True)
    for name in NAMES:
        content = gzip.decompress((copy / f"{name}.gz").read_bytes())
        (raw / name.replace("-idx", ".idx")).write_bytes(content)
    archives = [shutil.make_archive("packed/a", kind, copy) for kind in ("zip", "gztar")]
    for root in ("moved here", "packed", *archives):
        assert to_do(bench(f"{RUN} -d 'mnist(root=\"{root}\")'")) == (0, 0)
    assert stored_trainings() == trained

    (copy / f"{NAMES[3]}.gz").write_bytes(gzip.compress(idx(np.zeros(10))))
    changed = bench(f"{RUN} -d 'mnist(root=\"{copy}\")' --dry-run")
    assert to_do(changed) == (1, 1)
    assert "Changed: data." in changed.stdout


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(idx(np.zeros((20, 28, 28))))[:-9], "can't read train-images"),
        (gzip.compress(idx(np.zeros((20, 28, 28)))[:-9]), "its header says 15,696"),
        (gzip.compress(b"<html>Not found</html>"), "is not an idx file"),
    ],
    ids=["cut archive", "cut content", "a web page"],
)
def test_a_damaged_file_is_named(copy, content, message):
    (copy / f"{NAMES[0]}.gz").write_bytes(content)
    with pytest.raises(InputError, match=message):
        Mnist().load(Files(copy, copy))


def test_two_different_sets_under_one_root_are_ambiguous(copy, tmp_path):
    fashion = shutil.copytree(copy, tmp_path / "fashion")
    (fashion / f"{NAMES[0]}.gz").write_bytes(gzip.compress(idx(np.zeros((20, 28, 28)))))
    with pytest.raises(InputError, match="different files of one name"):
        Mnist().load(Files(tmp_path, tmp_path))


def test_lenet_learns_the_real_set_in_three_epochs(shared, tmp_path):
    scores = benchmark.run(
        datasets=f'mnist(root="{shared("data/mnist")}")',
        losses=["erm", "cpcc"],
        protocols="standard",
        seeds=1,
        recipe={"epochs": 3},
        results=tmp_path,
    )
    assert (scores.query("metric == 'fine_acc'").value >= 0.975).tolist() == [True, True]
    assert "not the official" not in (tmp_path / "adhoc" / "leaderboard.md").read_text()
