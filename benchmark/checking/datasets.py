"""The checks of a dataset."""

import random
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from benchmark.api.dataset import Dataset
from benchmark.checking.devices import PretendDevice
from benchmark.checking.ground import Ground, seconds_of
from benchmark.checking.report import Inspector
from benchmark.data.batches import ImageFeed, sample_feed
from benchmark.training.seeding import RandomStream, generator

COPIES = 64
SPREADS = (0.05, 20)
"""The least and most that normalized pixels should reach."""


class DatasetChecks:
    """For the ground's own dataset."""

    def __init__(self, ground: Ground, inspector: Inspector) -> None:
        self.ground, self.report, self.trying = ground, inspector.report, inspector.trying

    def run(self) -> None:
        ground, feed = self.ground, None
        with self.trying("When it is loaded"):
            look = (ground.sample.domain, ground.recipe.image_size)
            feed = sample_feed(ground.scratch, *ground.loaded, ground.sample.rows.tolist(), *look)
        if feed is None:
            return
        self.report.remarks += [ground.data.summary, *ground.data.notes]
        self._overlap()
        self._pixels(feed)
        with self.trying("When it is loaded again"):
            if replace(ground).data.fingerprint != ground.data.fingerprint:
                self.report.add(
                    "not-repeatable",
                    "Loading it twice gives different data, so no result would be reused.",
                    "Give each generator a fixed seed, and sort what you list.",
                )
        with self.trying("In augment()"):
            if type(feed.dataset).augment is not Dataset.augment:
                self._augmentation(feed)

    def _overlap(self) -> None:
        data = self.ground.data
        train, test = data.splits.train, data.splits.test
        fix = "Split by source (file, subject or film), and remove copies first."
        if data.copies > data.splits.dataset.known_copies:
            self.report.add(
                "overlap",
                f"{data.copies:,} of the {len(test):,} test images are also training images.",
                f"{fix} If a published split has them, set `known_copies`.",
            )
        if train.groups is not None and test.groups is not None:
            trained, tested = (
                set(zip(labels.tolist(), groups.tolist(), strict=True))
                for labels, groups in ((train.labels, train.groups), (test.labels, test.groups))
            )
            if shared := len(trained & tested):
                self.report.add("overlap", f"{shared:,} groups lie in both splits.", fix)

    def _pixels(self, feed: ImageFeed) -> None:
        rows = torch.arange(len(self.ground.sample))
        ((pictures,), (normalized,)) = feed.pictures(rows, len(rows)), feed.batches(rows, len(rows))
        spread = float(normalized.max() - normalized.min())
        if pictures.max() <= 1 / 255:
            fix = "Give bytes from 0 to 255: multiply floats by 255 before you convert them."
            self.report.add("pixel-range", "Its images are black.", fix)
        elif not (spread > SPREADS[0] and normalized.abs().max() < SPREADS[1]):
            self.report.add(
                "pixel-range",
                f"Normalized pixels run from {normalized.min():.3g} to {normalized.max():.3g}.",
                "Give `mean` and `std` for pixels in [0, 1], not in [0, 255].",
            )

    def _augmentation(self, feed: ImageFeed) -> None:
        (picture,) = feed.pictures(torch.arange(1), 1)

        def augmented(seed: int) -> torch.Tensor:
            return feed.dataset.augment(picture.repeat(COPIES, 1, 1, 1), generator(seed))

        def global_draws_after(work: Callable[[], object]) -> list[float]:
            with RandomStream("check"):
                work()
                return [float(torch.rand(())), np.random.rand(), random.random()]

        batch, wanted = augmented(0), (COPIES, *picture.shape[1:])
        if getattr(batch, "shape", None) != wanted or batch.dtype != picture.dtype:
            fix = "Return floats of the shape that it was given."
            self.report.add("wrong-shape", f"augment() does not return {list(wanted)}.", fix)
            return
        if not batch.isfinite().all():
            self.report.add("not-finite", "augment() gives NaN or infinity.", "Guard divisions.")
        elif not batch.equal(augmented(0)) or global_draws_after(
            lambda: None
        ) != global_draws_after(lambda: augmented(0)):
            self.report.add(
                "not-repeatable",
                "augment() draws from elsewhere than its generator, so losses see other batches.",
                "Pass generator=generator to every draw. torchvision's transforms take none.",
            )
        elif (batch == batch[0]).all() and any(not batch.equal(augmented(n)) for n in range(1, 9)):
            self.report.add(
                "shared-draw",
                "augment() does the same to all images of a batch.",
                "Draw len(images) values, one for each image.",
            )
        images, source = picture.repeat(self.ground.batch_size, 1, 1, 1), generator(0)
        with PretendDevice([images], source):
            feed.dataset.augment(images, source)
        seconds = seconds_of(lambda: feed.dataset.augment(images, source))
        self.report.remarks.append(
            f"Cost: {1000 * seconds:.2f} ms to augment {len(images)} images on one CPU thread."
        )
