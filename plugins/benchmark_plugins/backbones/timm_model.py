from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch import nn

from benchmark import Backbone, InputError, MissingData, hookimpl, unknown

FALLBACK_SIDES = (32, 64, 128, 224)


class Timm(Backbone):
    """Any model of timm, such as resnet18.a1_in1k. It needs the extra `timm`.

    `pretrained=true` downloads its weights from Hugging Face, and `weights` reads them from a
    file. Either way, images get the weights' own normalization. A picture that is too small for
    the model, or no multiple of its patches, is enlarged.
    """

    def __init__(self, model: str, pretrained: bool = False, weights: Path | None = None) -> None:
        timm = _timm()
        if not timm.is_model(model):
            raise _unknown(model, timm.list_models())
        try:
            self.config = timm.get_pretrained_cfg(model)
        except RuntimeError:
            raise _unknown(model, timm.list_pretrained(f"{model.partition('.')[0]}.*")) from None
        self.model, self.pretrained, self.weights = model, pretrained or bool(weights), weights
        if self.pretrained:
            if not self.config or not (weights or self.config.hf_hub_id):
                raise InputError(f"timm has no pretrained weights for {model} on Hugging Face")
            self.normalization = self.config.mean, self.config.std

    def pretrained_weights(self, may_download: bool) -> Path | None:
        if self.weights or not self.pretrained:
            return self.weights
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        repository, _, revision = self.config.hf_hub_id.partition("@")
        name = self.config.hf_hub_filename or "model.safetensors"
        name = name.replace("_pytorch_model.bin", "_model.safetensors")  # As OpenCLIP's are named.
        if isinstance(
            found := try_to_load_from_cache(repository, name, revision=revision or None), str
        ):
            return Path(found)
        if not may_download:
            raise MissingData("its weights are not downloaded yet, which a real run will do")
        try:
            return Path(hf_hub_download(repository, name, revision=revision or None))
        except Exception as error:  # The hub's client raises its HTTP library's errors too.
            raise MissingData(
                f"could not download {name} of {repository} from Hugging Face "
                f'({type(error).__name__}). Give your own copy as weights="…"'
            ) from None

    def encoder(self, channels: int, side: int) -> nn.Module:
        failure = None
        for size in (side, *(larger for larger in FALLBACK_SIDES if larger > side)):
            try:
                size = self._working_size(channels, size)
                break
            except (RuntimeError, AssertionError, ValueError, ZeroDivisionError) as error:
                failure = error
        else:
            raise InputError(f"it can't take images of {side} px: {failure}")
        model = self._build(channels, size, self.pretrained_weights(may_download=False))
        return model if size == side else nn.Sequential(nn.Upsample(size, mode="bilinear"), model)

    def _working_size(self, channels: int, size: int) -> int:
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            model: Any = self._build(channels, size).eval()
            patch = getattr(getattr(model, "patch_embed", None), "patch_size", (1,))
            if isinstance(patch, tuple) and size % patch[0]:
                return self._working_size(channels, size + -size % patch[0])
            model(torch.zeros(1, channels, size, size))
        return size

    def _build(self, channels: int, size: int, weights: Path | None = None) -> nn.Module:
        options: dict[str, Any] = {"num_classes": 0, "in_chans": channels}
        if self.config and self.config.fixed_input_size:
            options["img_size"] = size
        if weights:
            options |= {
                "pretrained": True,
                "pretrained_cfg_overlay": {
                    "file": str(weights),
                    "custom_load": weights.suffix == ".npz",
                },
            }
        model: nn.Module = _timm().create_model(self.model, **options)
        return model


def _timm() -> ModuleType:
    try:
        import timm  # It takes seconds, and is an extra.
    except ImportError:
        raise InputError("it needs the extra `timm`: pip install timm") from None
    return timm


def _unknown(model: str, valid: list[str]) -> InputError:
    """timm has over a thousand names, too many to list."""
    return InputError(str(unknown("model", model, valid)).partition(" Valid:")[0])


@hookimpl
def bench_backbones() -> dict[str, type[Backbone]]:
    return {"timm": Timm}
