"""The plugins in examples/, on the core as it is."""

import os
import shlex
import shutil
import site
import subprocess
import venv
from pathlib import Path

import pytest
import torch
from sklearn.neighbors import KNeighborsClassifier

import benchmark
from benchmark_plugins.datasets.digits import Digits
from pictures import encoded, noise, put
from runs import TOY, metrics, records, to_do

EXAMPLES = Path(__file__).parents[1] / "examples"
SHORT = "-p standard --seeds 1 --set epochs=5"


@pytest.fixture
def python(write, tmp_path):
    """Runs a module in a virtual environment that sees this one's packages."""
    venv.create(tmp_path / "venv")
    (packages,) = (tmp_path / "venv").rglob("site-packages")
    ours = site.getsitepackages()
    (packages / "ours.pth").write_text(
        "".join(f"import site; site.addsitedir({p!r})\n" for p in ours)
    )
    (program,) = (tmp_path / "venv").glob("*/python" + ".exe" * (os.name == "nt"))

    def python(line):
        done = subprocess.run([program, "-m", *shlex.split(line)], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return python


def test_packages_are_installed_listed_run_and_still_reported_once_removed(bench, python):
    bench("new protocol my-score --package")
    shutil.copytree(EXAMPLES / "prototypes", "prototypes")
    python("pip install --no-index --no-deps --no-build-isolation ./prototypes ./my-score")
    assert "3 passed" in python("pytest -p no:cacheprovider prototypes my-score")
    listing = " ".join(python("benchmark list").split())
    assert "prototypes latentbench-prototypes 0.2.0" in listing
    assert "my-score latentbench-my-score 0.1.0" in listing

    table = python(f"benchmark run -l '*' {SHORT}")
    cells = {name[2]: record for name, record in records().items()}
    assert cells.keys() > {"erm", "prototypes"}
    assert metrics(cells["prototypes"])["fine_acc"] > 0.9
    (training,) = cells["prototypes"]["trainings"]
    assert training["logged"]["prototypes.weight"] == pytest.approx(0.75, abs=0.01)

    python("pip uninstall --yes latentbench-prototypes")
    assert "prototypes" not in python("benchmark list losses")
    assert python("benchmark report") == table


def test_mixup_runs_on_every_protocol_and_adds_to_a_regularizer(bench, write):
    write(
        "blended.py",
        """
        from benchmark import Regularizer, hookimpl

        class Blended(Regularizer):
            def forward(self, batch):
                levels = (batch.images * 0.25 + 0.5) * 255
                self.log("off_grid", (levels - levels.round()).abs().max() > 0.01)
                return 0 * batch.features.sum()

        @hookimpl
        def bench_losses():
            return {"blended": Blended}
        """,
    )
    line = f"run --plugin {EXAMPLES}/mixup.py --plugin blended.py"
    bench(f"{line} -l blended -l 'mixup(alpha=4)+blended' {SHORT}")
    plain, mixed = records().values()
    assert plain["trainings"][0]["logged"] == {"blended.off_grid": 0}
    assert mixed["trainings"][0]["logged"] == {"blended.off_grid": 1}
    assert metrics(mixed)["fine_acc"] > 0.85
    bench(f"{line} {TOY} -l mixup+cpcc --seeds 1")
    assert len(records()) == 4


def test_a_student_follows_its_teacher_and_a_new_teacher_reruns_its_rows(bench):
    bench("run -l erm -p standard --seeds 2 --set epochs=5")
    teachers = [
        f"results/models/{r['trainings'][0]['key']}.safetensors" for r in records().values()
    ]
    student = """'erm(weight=0)+distill(teacher="teacher.safetensors", weight=0.2)'"""
    line = f"run --plugin {EXAMPLES}/distill.py -l erm -l {student} {SHORT}"
    shutil.copy(teachers[0], "teacher.safetensors")
    assert to_do(bench(line)) == (1, 1)
    assert metrics([*records().values()][1])["fine_acc"] > 0.85
    assert to_do(bench(line)) == (0, 0)
    shutil.copy(teachers[1], "teacher.safetensors")
    assert to_do(bench(line)) == (1, 1)

    assert "same classes" in bench(f"{line} -p merged --dry-run").stdout
    checked = bench(f"check --plugin {EXAMPLES}/distill.py {student}").stdout
    assert checked.count("Fast path: yes.") == 2


def test_the_dataset_backbone_and_protocol_run_together(bench):
    for split, numbers in (("trainval", range(6)), ("test", range(6, 8))):
        rows = []
        for breed, (name, species) in enumerate([("Bengal", 1), ("shiba_inu", 2), ("pug", 2)], 1):
            for number in numbers:
                put(f"pets/images/{name}_{number}.jpg", encoded(noise((name, number)), "JPEG"))
                rows.append(f"{name}_{number} {breed} {species} 1\n")
        put(f"pets/annotations/{split}.txt", "".join(rows).encode())
    plugins = " ".join(f"--plugin {EXAMPLES}/{name}.py" for name in ("pets", "wide_resnet", "knn"))
    pets = """'pets(root="pets")' --set image_size=16"""

    assert "dog\n  pug (6 + 2)\n  shiba_inu" in bench(f"data preview {plugins} {pets}").stdout
    bench(f"check {plugins} {EXAMPLES}/mixup.py wide_resnet knn {pets}")
    bench(f"run {plugins} -b wide_resnet -l erm -p knn --seeds 1 --set epochs=1 -d {pets}")
    assert list(records()) == [("pets", "wide_resnet", "erm", "knn", 0)]


def test_knn_is_scikit_learns(tmp_path):
    scores = benchmark.run(
        plugins=EXAMPLES / "knn.py",
        losses="erm",
        protocols="knn",
        seeds=1,
        recipe={"epochs": 2, "image_size": 8},
        results=tmp_path,
    )
    model = benchmark.load_model(scores.key[0], results=tmp_path).requires_grad_(False)
    data = Digits().load(benchmark.Files(None, tmp_path))
    train, test = (
        model.encoder((torch.tensor(images)[:, None] / 255 - model.mean[0]) / model.std[0])
        for images in (data.train_images, data.test_images)
    )
    theirs = KNeighborsClassifier(5, metric="cosine").fit(train, data.train_labels)
    assert scores.value[0] == pytest.approx(theirs.score(test, data.test_labels))
