"""A training's network: built, stored, loaded, and run for features."""

from dataclasses import dataclass

import safetensors.torch
import torch
from torch import Tensor

from benchmark.api.images import ImageSet
from benchmark.api.protocol import Model
from benchmark.data.batches import ImageFeed, statistics_of
from benchmark.data.cache import Prepared
from benchmark.data.loading import Loaded, selection_digest
from benchmark.store.keys import content_digest, digest
from benchmark.store.results import Results
from benchmark.training import portable
from benchmark.training.feature_cache import remembered
from benchmark.training.hardware import choose_precision
from benchmark.training.job import Training, task_of
from benchmark.training.loop import Diverged
from benchmark.training.network import Network, new_encoder
from benchmark.training.seeding import RandomStream

FEWEST_IMAGES_AT_ONCE = 64
CHECKPOINT_SECONDS = 300


@dataclass(frozen=True)
class Workplace:
    """Where a worker computes and stores."""

    results: Results
    device: torch.device
    checkpoint_seconds: float = CHECKPOINT_SECONDS


class TrainingModel(Model):
    """Starts from weights that depend on the backbone, the seed and the stage alone."""

    def __init__(self, training: Training, place: Workplace) -> None:
        self.training, self.place = training, place
        self.outside: Loaded | None = None
        self.stored_weights: str | None = None
        """Their hash, if it was loaded."""
        self.precision = choose_precision(training.recipe.precision, place.device, training.heavy)
        shape, side = training.shape, training.recipe.image_size
        with RandomStream(training.seed, training.stage_number, "weights"):
            backbone = training.backbone.build()
            encoder = new_encoder(backbone, shape.channels, side)
            objective, task = training.classifier_from, task_of(training.images, shape.feature_dim)
            head = objective.build(task).new_classifier() if objective else None
            if head is None:
                head = backbone.head(task.feature_dim, task.num_classes)
        self.network = Network(encoder, head, shape, self.precision).to(place.device)

    @classmethod
    def load(cls, training: Training, place: Workplace) -> "TrainingModel":
        model = cls(training, place)
        path = place.results.weights_path(training.key)
        model.network.load_state_dict(safetensors.torch.load_file(path))
        model.stored_weights = content_digest(path)
        model.network.eval().requires_grad_(False)
        return model

    def save(self) -> None:
        path = self.place.results.weights_path(self.training.key)
        portable.save(self.network, self.training, self.feed(self.training.images).statistics, path)

    def feed(self, images: ImageSet) -> ImageFeed:
        """Another dataset's images are normalized as this training's are."""
        training, data, statistics = (
            self.training,
            self.training.data,
            self.training.shape.normalization,
        )
        if images.outside:
            assert self.outside
            data = self.outside
            statistics = statistics or statistics_of(training.data.splits.dataset, images.domain)
        prepared, side = Prepared(self.place.results.cache, data), training.recipe.image_size
        channels = training.shape.channels if images.outside else None
        return ImageFeed(prepared, images.domain, side, self.place.device, statistics, channels)

    def features(self, images: ImageSet) -> Tensor:
        if not self.stored_weights:
            return self._encoded(images)
        data = self.outside.fingerprint if images.outside and self.outside else None
        # Rounding follows the threads, and an image's place in its batch.
        asked = [data, selection_digest(images), str(self.place.device), torch.get_num_threads()]
        key = digest([self.training.key, self.stored_weights, asked])
        with RandomStream(self.training.seed, "features", *asked[:2], device=self.place.device):
            return remembered(key, lambda: self._encoded(images))

    @torch.no_grad()
    def _encoded(self, images: ImageSet) -> Tensor:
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
