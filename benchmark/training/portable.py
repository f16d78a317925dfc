"""A weights file that says which network it belongs to, and that network rebuilt from it."""

import logging
from collections import OrderedDict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from pydantic import BaseModel
from torch import Tensor, nn

from benchmark.api.hierarchy import Hierarchy
from benchmark.api.loss import Task
from benchmark.data.batches import Statistics
from benchmark.errors import InputError
from benchmark.planning.catalog import Catalog
from benchmark.planning.components import Component
from benchmark.planning.options import REQUIRED, own_options
from benchmark.planning.plugin import KINDS
from benchmark.store.atomic import replacing
from benchmark.training.job import Training
from benchmark.training.network import new_encoder
from benchmark.training.seeding import RandomStream

log = logging.getLogger(__name__)


class Part(BaseModel):
    """A plugin with its options."""

    name: str
    package: str | None
    """Its distribution."""
    options: dict[str, Any]
    code: str

    @classmethod
    def of(cls, component: Component) -> "Part":
        plugin, options = component.plugin, component.config["options"]
        package = plugin.package if plugin.version else None
        return cls(name=plugin.name, package=package, options=options, code=component.code)

    def build(self, axis: str, catalog: Catalog, *leading: object) -> Any:
        name = ".".join(filter(None, [self.package, self.name]))
        given = [plugin for plugin in catalog.matches(axis, self.name) if plugin.version is None]
        found = (
            catalog.matches(axis, name) if self.package else given or catalog.matches(axis, name)
        )
        if not found:
            raise InputError(
                f"it needs the {KINDS[axis].name} {name}. Install it, or give its file or class "
                "in plugins="
            )
        if catalog.code_digest(found[0]) != self.code:
            log.warning(
                "%s has changed since these weights were trained, or was then given otherwise.",
                name,
            )
        options = {
            option.name: option.coerce(value, Path())
            for option in own_options(found[0])
            if _spelled(value := self.options.get(option.name, option.default))
            and value != option.default
        }
        return found[0].cls(*leading, **options)


class Blueprint(BaseModel):
    backbone: Part
    classifier_from: Part | None
    """The objective, if it may have brought its own head."""
    channels: int
    image_size: int
    feature_dim: int
    hierarchy: Hierarchy
    class_counts: list[int]
    mean: list[float]
    std: list[float]


def save(network: nn.Module, training: Training, statistics: Statistics, path: Path) -> None:
    blueprint = Blueprint(
        backbone=Part.of(training.backbone),
        classifier_from=Part.of(training.classifier_from) if training.classifier_from else None,
        channels=training.shape.channels,
        image_size=training.recipe.image_size,
        feature_dim=training.shape.feature_dim,
        hierarchy=training.images.hierarchy,
        class_counts=training.images.class_counts.tolist(),
        mean=list(map(float, statistics[0])),
        std=list(map(float, statistics[1])),
    )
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
    task = Task(blueprint.hierarchy, blueprint.feature_dim, torch.tensor(blueprint.class_counts))
    try:
        with RandomStream("load"):
            backbone, objective = (
                blueprint.backbone.build("backbones", catalog),
                blueprint.classifier_from,
            )
            encoder = new_encoder(backbone, blueprint.channels, blueprint.image_size)
            head = objective.build("losses", catalog, task).new_classifier() if objective else None
            if head is None:
                head = backbone.head(task.feature_dim, task.num_classes)
        model = nn.Sequential(OrderedDict(encoder=encoder, head=head))
        model.load_state_dict(weights)
    except (InputError, RuntimeError, TypeError) as error:
        raise InputError(f"can't rebuild the network of {path}: {error}") from None
    vars(model).update(blueprint.model_dump(include={"image_size", "mean", "std"}))
    vars(model).update(classes=task.hierarchy.class_names)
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
