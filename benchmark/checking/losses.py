"""The checks of a loss."""

import copy
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor

from benchmark.api.hierarchy import Hierarchy
from benchmark.api.loss import Batch, Loss, Objective
from benchmark.checking import fast_path
from benchmark.checking.ground import Ground, seconds_of
from benchmark.checking.loss_trial import LossTrial, changed, tensors_of
from benchmark.checking.report import Inspector
from benchmark.planning.components import Component

DEEP = 6
FINITE_FIX = (
    "Guard each division, root, logarithm and mean of nothing: use clamp_min, logsumexp and "
    "masks, and mask before the operation as well as after. benchmark's class_means, "
    "pairwise_distances, unit_rows and masked_pearson do that for you."
)
STATE_FIX = (
    "Keep it in a buffer (register_buffer) of a fixed shape, or return it from get_extra_state. "
    "For a schedule, use batch.progress."
)


class LossChecks:
    def __init__(self, loss: Component, ground: Ground, inspector: Inspector) -> None:
        self.loss, self.ground, self.inspector = loss, ground, inspector
        self.report, self.trying = inspector.report, inspector.trying
        self.misspelled = len(self.report.findings)
        _ = ground.images  # What is wrong with the data or the backbone is not the loss's fault.

    def run(self) -> None:
        self.phase, self.phases = 0, 1
        while self.phase < self.phases and not self.report.findings[self.misspelled :]:
            self.report.remarks.clear()
            self._check_phase()
            self.phase += 1

    def _check_phase(self) -> None:
        works = False
        with self.trying(f"With {self.ground}", may_skip=True):
            works = self._first_steps()
        if not works:
            if not self.report.findings:
                self.report.add("not-checked", "Nothing was checked.", "Pick other data with -d.")
            return
        sound = len(self.report.findings)
        for situation, check in (
            ("Early or late in a training", self._gradient),
            ("On a GPU", lambda: self._built().uploads_on_a_device()),
            ("When it is built again", self._state),
        ):
            with self.trying(situation):
                check()
        self._degenerate_batches()
        for name, tree in _trees(self.ground.data.splits.hierarchy.num_classes):
            with self.trying(f"On {name}", may_skip=True):
                trial = self._new(tree).warmed()
                self._finite(trial, trial.batch(0), f"On {name}")
        if all(f.code not in ("raises", "on-cpu") for f in self.report.findings[sound:]):
            with self.trying("When it is timed"):
                self._speed()

    def _built(self, tree: Hierarchy | None = None) -> LossTrial:
        return LossTrial(self.loss, self.ground, self.phase, tree)

    def _new(self, tree: Hierarchy | None = None) -> LossTrial:
        return self._built(tree).fitted()

    def _first_steps(self) -> bool:
        trial = self._new()
        self.phases = len(trial.term.phases) if isinstance(trial.term, Objective) else 1
        if trial.term.fit_at is None and type(trial.term).fit is not Loss.fit:
            fix = "Set `fit_at` on the class, to the share of the run at which to call it."
            self.report.add("misspelled-hook", "fit() is never called.", fix)
        original, batch = trial.batch(0), trial.inputs(trial.batch(0))
        before = {name: part.detach().clone() for name, part in tensors_of(batch).items()}
        before |= {"labels": original.labels}
        value = trial.term(batch)
        edited = [name for name, old in before.items() if not old.equal(getattr(batch, name))]
        if edited:
            self.report.add(
                "in-place",
                f"It changes batch.{edited[0]} in place, which the other terms then get.",
                "Write x = x / y for x /= y, avoid methods that end in _, or clone() first.",
            )
        if not isinstance(value, Tensor) or value.ndim:
            got = list(value.shape) if isinstance(value, Tensor) else type(value).__name__
            fix = "Reduce it with .mean(), and leave out .item(). Report parts with self.log()."
            self.report.add("not-scalar", f"forward() returns {got}, not a scalar tensor.", fix)
            return False
        if edited:
            return False
        return self._finite(self._new().warmed(), trial.batch(0), "On an ordinary batch")

    def _finite(self, trial: LossTrial, batch: Batch, situation: str, scale: float = 1) -> bool:
        step = trial.step(batch, scale)
        # What it keeps from a bad batch shows only on the next one.
        if step.finite and trial.step(trial.batch(1)).finite:
            return True
        part = "its next step" if step.finite else "its gradient"
        part = part if step.value.isfinite() else "its value"
        self.report.add("not-finite", f"{situation}, {part} is NaN or infinite.", FINITE_FIX)
        return False

    def _gradient(self) -> None:
        """A weight may ramp up or down, and a margin may hold at one scale."""
        trial, steps = self._new(), []
        for number, (progress, scale) in enumerate([(0, 1), (0.3, 1), (0.6, 0.02), (0.99, 20)]):
            batch = trial.batch(number, progress)
            steps.append(trial.step(replace(batch, features=scale * batch.features)))
            if not steps[-1].finite:
                situation = f"At progress {progress}, with features of size {scale}"
                self.report.add("not-finite", f"{situation}, it is NaN or infinite.", FINITE_FIX)
        classifies = isinstance(trial.term, Objective) and self.phase == self.phases - 1
        if not any(step.features.any() for step in steps):
            self.report.add(
                "no-gradient",
                "No gradient reaches the features, so it does not train the encoder.",
                "Compute it from batch.features or batch.logits with no detach(), item(), "
                "no_grad, argmax or torch.tensor() on the way.",
            )
        elif classifies and not any(step.head.any() for step in steps):
            self.report.add(
                "no-gradient",
                "No gradient reaches the head, so accuracies would be at chance.",
                "Add a term on batch.logits, or derive from Regularizer.",
            )

    def _degenerate_batches(self) -> None:
        for name, change, scale in _DEGENERATE:
            with self.trying(f"On {name}"):
                for trial in (self._new(), self._new().warmed()):
                    batch = trial.batch(0, size=2 if "two" in name else None)
                    self._finite(trial, _degenerate(batch, change, trial), f"On {name}", scale)

    def _state(self) -> None:
        """A loss that is restored from a checkpoint must go on as the first one does."""
        first, again = (self._new().warmed() for _ in range(2))
        if not first.step(first.batch(0)).equals(again.step(again.batch(0))):
            self.report.add(
                "lost-state",
                "Two fresh copies give different values, so it keeps state on the class or in a "
                "global, or draws from a generator with no seed.",
                f"{STATE_FIX} Draw from torch's global generator, which is seeded for you.",
            )
            return
        restored = self._built()
        built = restored.state()
        try:
            restored.term.load_state_dict(copy.deepcopy(first.term.state_dict()))
            agree = restored.step(restored.batch(1)).equals(first.step(first.batch(1)))
        except Exception as error:
            problem = f"It can't go on from its state_dict: {self.inspector.describe(error)}"
            self.report.add("lost-state", problem, STATE_FIX)
            return
        now = first.state()
        lost = [name for name in changed(built, now) if name in changed(restored.state(), now)]
        if lost or not agree:
            names = ", ".join(f"self.{name}" for name in lost) or "some of its state"
            self.report.add("lost-state", f"A checkpoint would lose {names}.", STATE_FIX)

    def _speed(self) -> None:
        trial = self._new().warmed()
        batch = trial.inputs(trial.batch(0))
        features, logits = (
            part.detach().requires_grad_() for part in (batch.features, batch.logits)
        )
        batch = replace(batch, features=features, logits=logits)

        def step() -> None:
            assert batch.images is not None
            trial.term.transform_images(batch.images, batch.labels)
            if (value := trial.term(batch)).requires_grad:
                value.backward()

        seconds = seconds_of(step)
        self.report.remarks.append(
            f"Cost: {1000 * seconds:.2f} ms a step on one CPU thread, which is "
            f"{seconds / self.ground.step_seconds:.0%} of a step of {self.ground}."
        )
        obstacle = fast_path.obstacle(self._built, self.inspector.describe)
        if obstacle and trial.term.graph_safe:
            self.report.add(
                "not-graph-safe",
                f"It sets graph_safe, but {obstacle}.",
                "Remove graph_safe. Or use masks for selections, torch.where for branches, "
                "buffers updated in place, and batch.progress.",
            )
        elif obstacle:
            self.report.remarks.append(f"Fast path: no, since {obstacle}.")
        else:
            how = "" if trial.term.graph_safe else ", once the class sets graph_safe = True"
            self.report.remarks.append(f"Fast path: yes{how}.")


_DEGENERATE = (
    ("a batch of one class", "one class", 1),
    ("a batch of two images of different classes", "no pairs", 1),
    ("a batch whose features are all equal", "equal", 1),
    ("a batch whose features are all zero", "zero", 1),
    ("a batch with logits in the thousands", "", 1e4),
)


def _degenerate(batch: Batch, change: str, trial: LossTrial) -> Batch:
    count = len(batch.labels)
    changes = {
        "one class": {"labels": batch.labels[:1].repeat(count)},
        "no pairs": {"labels": torch.arange(count) % trial.task.num_classes},
        "equal": {"features": batch.features[:1].repeat(count, 1)},
        "zero": {"features": torch.zeros_like(batch.features)},
    }
    return replace(batch, **changes.get(change, {}))  # type: ignore[arg-type]


def _trees(classes: int) -> Iterator[tuple[str, Hierarchy]]:
    yield "a flat tree", Hierarchy.from_paths([f"c{index}"] for index in range(classes))
    branches = [f"{index % 2}{index:0{DEEP}b}"[: index % DEEP] for index in range(classes)]
    paths = ([*branch, f"c{index}"] for index, branch in enumerate(branches))
    yield "a deep tree with classes at several depths", Hierarchy.from_paths(paths)
