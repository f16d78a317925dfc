"""A weights file that says which network it belongs to, and that network rebuilt from it."""

import logging
from collections import OrderedDict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from pydantic import BaseModel
from torch import Tensor, nn

from benchmark.errors import InputError
from benchmark.planning.catalog import Catalog
from benchmark.planning.options import REQUIRED, own_options
from benchmark.store.atomic import replacing
from benchmark.training.network import new_encoder
from benchmark.training.seeding import RandomStream

log = logging.getLogger(__name__)


class Blueprint(BaseModel):
    backbone: str
    package: str | None
    """The backbone's distribution."""
    options: dict[str, Any]
    code: str
    channels: int
    image_size: int
    feature_dim: int
    classes: list[str]
    mean: list[float]
    std: list[float]


def save(network: nn.Module, blueprint: Blueprint, path: Path) -> None:
    weights = {
        name: tensor.cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in network.state_dict().items()
    }
    with replacing(path) as temporary:
        # One entry, since several are written in an order that varies.
        metadata = {"latentbench": blueprint.model_dump_json()}
        temporary.write_bytes(safetensors.torch.save(weights, metadata))


def load(path: Path, catalog: Catalog) -> nn.Sequential:
    blueprint, weights = _read(path)
    name = ".".join(filter(None, [blueprint.package, blueprint.backbone]))
    given = [p for p in catalog.matches("backbones", blueprint.backbone) if p.version is None]
    try:
        plugin = given[0] if given else catalog.find("backbones", name)
    except InputError:
        raise InputError(
            f"{path} needs the backbone {name}. Install it, or give its file or class in plugins="
        ) from None
    if plugin.version and catalog.code_digest(plugin) != blueprint.code:
        log.warning("The code of %s has changed since %s was trained.", name, path)
    options = {
        option.name: option.coerce(value, Path())
        for option in own_options(plugin)
        if _spelled(value := blueprint.options.get(option.name, option.default))
        and value != option.default
    }
    with RandomStream("load"):
        backbone = plugin.cls(**options)
        encoder = new_encoder(backbone, blueprint.channels, blueprint.image_size)
        head = backbone.head(blueprint.feature_dim, len(blueprint.classes))
    model = nn.Sequential(OrderedDict(encoder=encoder, head=head))
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError(f"{path} no longer fits the backbone {name}: {error}") from None
    vars(model).update(blueprint.model_dump(include={"classes", "image_size", "mean", "std"}))
    return model.eval()


def _spelled(value: Any) -> bool:
    """A file is stored as its hash, and an object as its type. The weights stand in for both."""
    return value is not REQUIRED and not str(value).startswith(("sha256:", "<"))


def _read(path: Path) -> tuple[Blueprint, dict[str, Tensor]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            blueprint = Blueprint.model_validate_json((file.metadata() or {})["latentbench"])
        return blueprint, safetensors.torch.load_file(path)
    except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
        cause = "it names no backbone" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not a weights file from results/models: {cause}") from None
