import pytest
import safetensors.torch
import timm
import torch

from benchmark import MissingData
from benchmark_plugins.backbones.timm_model import Timm
from runs import TOY, metrics, records, to_do, weights

RUN = "run -l erm -p standard --seeds 1"


@pytest.mark.parametrize("model", ["test_vit", "test_resnet", "test_convnext", "mixer_s32_224"])
def test_takes_either_channel_count_and_any_side(model):
    for channels, side in ((1, 8), (3, 28), (3, 100)):
        encoder = Timm(model).encoder(channels, side)
        assert encoder(torch.zeros(2, channels, side, side)).shape[0] == 2


@pytest.mark.parametrize("side", [32, 224])
def test_a_vit_trains_with_adamw_and_cosine(bench, side):
    recipe = f"optimizer=adamw schedule=cosine lr=0.001 epochs=12 image_size={side}"
    bench(f"{RUN} {TOY} -b 'timm(model=test_vit)' --set {' --set '.join(recipe.split())}")
    (record,) = records().values()
    assert metrics(record)["fine_acc"] > 0.5  # Chance is 1/8.


def test_a_misspelled_model_gets_the_nearest_name(bench):
    error = bench(f"{RUN} -b 'timm(model=resnett18)'", status=2).stderr
    assert "Did you mean 'resnet18'?" in error


def test_weights_from_a_file_are_the_start_and_in_the_key(bench):
    run = f"""{RUN} {TOY} -b 'timm(model=test_resnet, weights="w.safetensors")' --set lr=1e-12"""
    for _ in range(2):
        given = timm.create_model("test_resnet").state_dict()
        safetensors.torch.save_file(given, "w.safetensors")
        result = bench(run)
        assert to_do(result) == (1, 1)
        assert "pretrained weights" in result.stdout
        (record,) = records().values()
        trained = weights(record["trainings"][0])
        torch.testing.assert_close(trained["encoder.conv1.0.weight"], given["conv1.0.weight"])


def test_pretrained_weights_get_their_own_normalization(bench, write):
    try:
        path = Timm("resnet18.a1_in1k", pretrained=True).pretrained_weights(may_download=True)
    except MissingData as error:
        pytest.skip(str(error))
    write(
        "seen.py",
        """
        from benchmark import Regularizer, hookimpl

        class Seen(Regularizer):
            def forward(self, batch):
                self.log("darkest_blue", batch.images[:, 2].min())
                return 0 * batch.features.sum()

        @hookimpl
        def bench_losses():
            return {"seen": Seen}
        """,
    )
    result = bench(
        "run --plugin seen.py -d 'digits(per_class=4)' -l seen -p standard --seeds 1 "
        "-b 'timm(model=resnet18.a1_in1k, pretrained=true)' --set epochs=1 --set lr=1e-12"
    )
    assert "Starts from pretrained weights" in result.stdout
    ((training,),) = (record["trainings"] for record in records().values())
    assert list(training["logged"].values()) == pytest.approx([-0.406 / 0.225])
    published = safetensors.torch.load_file(path)["conv1.weight"]
    torch.testing.assert_close(weights(training)["encoder.conv1.weight"], published)
