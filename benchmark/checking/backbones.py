"""The checks of a backbone."""

import torch
from torch import Tensor, nn

from benchmark.api.backbone import Backbone
from benchmark.checking.devices import PretendDevice
from benchmark.checking.ground import Ground
from benchmark.checking.report import Inspector
from benchmark.planning.stages import StagePlanner
from benchmark.training.network import measure, new_encoder
from benchmark.training.seeding import RandomStream, generator

SHAPES = ((1, 8), (3, 16), (1, 28), (3, 32), (3, 99), (3, 224))
CLASSES = 7


class BackboneChecks:
    """For the ground's own backbone."""

    def __init__(self, ground: Ground, inspector: Inspector) -> None:
        self.ground, self.report, self.trying = ground, inspector.report, inspector.trying

    def run(self) -> None:
        backbone, working = self.ground.backbone, []
        with self.trying("When it is built"):
            StagePlanner(self.ground.catalog, may_download=True).pretrained(backbone)
        for channels, side in SHAPES:
            with self.trying(f"On images of {channels} × {side} × {side}", may_skip=True):
                shape = measure(backbone.build(), channels, side)
                working.append((abs(side - 32), shape.channels, side, shape.feature_dim))
        if not working:
            self.report.add("raises", "It took no size of image.", "Support 8 to 224 px.")
            return
        _, self.channels, self.side, self.width = min(working)
        for situation, check in (
            ("In training", self._training),
            ("In eval mode", self._evaluation),
            ("When it is built again", self._building),
            ("On a GPU", self._device),
        ):
            with self.trying(situation):
                check()
        if not self.report.findings:
            with self.trying(f"With {self.ground}", may_skip=True):
                self.report.remarks.append(
                    f"Cost: {1000 * self.ground.step_seconds:.1f} ms a step on one CPU thread, for "
                    f"{self.ground}; {self.ground.shape.feature_dim:,} features."
                )

    def _new(self, seed: int = 0, backbone: Backbone | None = None) -> nn.Sequential:
        with RandomStream("check", seed):
            built = backbone or self.ground.backbone.build()
            encoder = new_encoder(built, self.channels, self.side)
            return nn.Sequential(encoder, built.head(self.width, CLASSES))

    def _images(self) -> Tensor:
        return torch.randn(6, self.channels, self.side, self.side, generator=generator("check"))

    def _training(self) -> None:
        network, images = self._new().train(), self._images()
        logits = network(images)
        if not images.equal(self._images()):
            fix = "Leave out inplace=True, and write x = x - y for x -= y, on the input."
            self.report.add("in-place", "It changes its images, which the loss gets too.", fix)
        if logits.shape != (len(images), CLASSES):
            problem = f"For 6 images and {CLASSES} classes, the head gives {list(logits.shape)}."
            self.report.add("wrong-shape", problem, "Return [images, num_classes] from the head.")
            return
        if logits.requires_grad:
            nn.functional.cross_entropy(logits, torch.arange(len(images))).backward()
        trainable = [part for part in network[0].parameters() if part.requires_grad]
        gradients = [part.grad for part in trainable if part.grad is not None]
        if not all(part.isfinite().all() for part in (logits, *gradients)):
            fix = "Guard each division, root and logarithm, and check the initialization."
            self.report.add("not-finite", "Its logits or gradients are NaN or infinite.", fix)
        elif trainable and not any(part.any() for part in gradients):
            fix = "Leave out detach() and no_grad, or freeze it with requires_grad_(False)."
            self.report.add("no-gradient", "No gradient reaches the encoder.", fix)

    @torch.no_grad()
    def _evaluation(self) -> None:
        network = self._new().eval()
        whole, part = network(self._images())[:2], network(self._images()[:2])
        if (whole - part).abs().max() > 1e-3 * whole.abs().max():
            self.report.add(
                "not-repeatable",
                "In eval mode, an image's output is random or depends on the rest of its batch.",
                "Use nn.Dropout and nn.BatchNorm with its running statistics, or pass "
                "training=self.training to their functions.",
            )

    @torch.no_grad()
    def _building(self) -> None:
        backbone = self.ground.backbone.build()
        first, second, other = (self._new(seed, backbone).eval() for seed in (0, 0, 1))
        if set(first.parameters()) & set(second.parameters()):
            fix = "Make the layers inside encoder() and head()."
            self.report.add("shared-weights", "Two trainings would get the same layers.", fix)
        elif not all(map(torch.equal, first.parameters(), second.parameters())):
            fix = "Initialize from torch's global generator, which is seeded for you."
            self.report.add("not-repeatable", "One seed gives different weights.", fix)
        other.load_state_dict(first.state_dict())
        outputs = []
        for network in (first, other):
            with RandomStream("check"):
                outputs.append(network(self._images()))
        if not torch.allclose(outputs[0], outputs[1], equal_nan=True):
            self.report.add(
                "lost-state",
                "Its state_dict does not restore it, so stored weights would be incomplete.",
                "Keep tensors with register_buffer, and layers in nn.ModuleList.",
            )

    def _device(self) -> None:
        network, images = self._new().train(), self._images()
        with PretendDevice([images, *network.parameters(), *network.buffers()]):
            network(images)
