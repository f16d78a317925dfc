"""A training's network: built, stored, loaded, and run for features."""

from dataclasses import dataclass

import safetensors.torch
import torch
from torch import Tensor

from benchmark.api.images import ImageSet
from benchmark.api.protocol import Model
from benchmark.data.batches import ImageFeed
from benchmark.data.cache import Prepared
from benchmark.store.results import Results
from benchmark.training import portable
from benchmark.training.hardware import choose_precision
from benchmark.training.job import Training
from benchmark.training.loop import Diverged
from benchmark.training.network import Network, new_encoder
from benchmark.training.seeding import RandomStream

FEWEST_IMAGES_AT_ONCE = 64


@dataclass(frozen=True)
class Workplace:
    """Where a worker computes and stores."""

    results: Results
    device: torch.device


class TrainingModel(Model):
    """Starts from weights that depend on the backbone, the seed and the stage alone."""

    def __init__(self, training: Training, place: Workplace) -> None:
        self.training, self.place = training, place
        self.precision = choose_precision(training.recipe.precision, place.device, training.heavy)
        shape, side = training.shape, training.recipe.image_size
        with RandomStream(training.seed, training.stage_number, "weights"):
            backbone = training.backbone.build()
            encoder = new_encoder(backbone, shape.channels, side)
            head = backbone.head(shape.feature_dim, training.images.hierarchy.num_classes)
        self.network = Network(encoder, head, shape, self.precision).to(place.device)

    @classmethod
    def load(cls, training: Training, place: Workplace) -> "TrainingModel":
        model = cls(training, place)
        weights = safetensors.torch.load_file(place.results.weights_path(training.key))
        model.network.load_state_dict(weights)
        model.network.eval().requires_grad_(False)
        return model

    def save(self) -> None:
        training, backbone = self.training, self.training.backbone
        feed = self.feed(training.images)
        blueprint = portable.Blueprint(
            backbone=backbone.plugin.name,
            package=backbone.plugin.package if backbone.plugin.version else None,
            options=backbone.config["options"],
            code=backbone.code,
            channels=training.shape.channels,
            image_size=training.recipe.image_size,
            feature_dim=training.shape.feature_dim,
            classes=training.images.hierarchy.class_names,
            mean=feed.mean.flatten().tolist(),
            std=feed.std.flatten().tolist(),
        )
        portable.save(self.network, blueprint, self.place.results.weights_path(training.key))

    def feed(self, images: ImageSet) -> ImageFeed:
        prepared = Prepared(self.place.results.cache, self.training.data)
        side, normalization = self.training.recipe.image_size, self.training.shape.normalization
        return ImageFeed(prepared, images.domain, side, self.place.device, normalization)

    @torch.no_grad()
    def features(self, images: ImageSet) -> Tensor:
        modes = [(module, module.training) for module in self.network.modules()]
        self.network.eval()
        size = max(FEWEST_IMAGES_AT_ONCE, self.training.recipe.batch_size)
        batches = self.feed(images).batches(images.rows, size)
        features = torch.cat([self.network(batch) for batch in batches]).cpu()
        for module, mode in modes:
            module.training = mode
        return _finite(features, "features")

    @torch.no_grad()
    def logits(self, features: Tensor) -> Tensor:
        return _finite(self.network.head(features.to(self.place.device)).cpu(), "logits")


def _finite(values: Tensor, name: str) -> Tensor:
    """An argmax over NaNs would pass for an accuracy."""
    if not values.isfinite().all():
        raise Diverged(f"the network gives {name} that are not finite")
    return values
