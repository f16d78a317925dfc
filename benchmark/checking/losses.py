"""The checks of a loss."""

import copy
import itertools
from collections.abc import Iterator
from dataclasses import replace

import torch

from benchmark.api.hierarchy import Hierarchy
from benchmark.api.loss import Batch, Loss, Objective
from benchmark.checking import fast_path
from benchmark.checking.ground import Ground, seconds_of
from benchmark.checking.loss_trial import LossTrial, Moment, changed
from benchmark.checking.report import Inspector
from benchmark.planning.components import Component
from benchmark.training.replay import is_graph_safe

DEEP = 6
MOMENTS = (0.0, 0.3, 0.99, 0.7)
HARMLESS_TO_TIMING = ("not-finite", "lost-state", "no-gradient")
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
        self.moment: Moment = (0, MOMENTS[0])
        _ = ground.images  # What is wrong with the data or the backbone is not the loss's fault.

    def run(self) -> None:
        phases, known = 0, len(self.report.findings)
        with self.trying(f"With {self.ground}", may_skip=True):
            phases = self._phases()
        if not phases and len(self.report.findings) == known:
            self.report.add("not-checked", "Nothing was checked.", "Pick other data with -d.")
        known = len(self.report.findings)
        for self.moment in itertools.product(range(phases), MOMENTS):
            last = self.moment == (phases - 1, MOMENTS[-1])
            if not self._ordinary_steps():
                return
            with self.trying("On a GPU"):
                self._built().uploads_on_a_device()
            with self.trying("When it is built again"):
                self._state()
            self._degenerate_batches()
            if self.moment[1] == MOMENTS[-1]:
                with self.trying("Early or late in a training"):
                    self._gradient(classifies=last)
                self._trees(quietly=not last)
        if phases and all(f.code in HARMLESS_TO_TIMING for f in self.report.findings[known:]):
            with self.trying("When it is timed"):
                self._speed()

    def _built(self, tree: Hierarchy | None = None) -> LossTrial:
        return LossTrial(self.loss, self.ground, self.moment, tree)

    def _new(self, tree: Hierarchy | None = None) -> LossTrial:
        return self._built(tree).fitted()

    def _phases(self) -> int:
        term = self._built().term
        if term.fit_at is None and type(term).fit is not Loss.fit:
            fix = "Set `fit_at` on the class, to the share of the run at which to call it."
            self.report.add("misspelled-hook", "fit() is never called.", fix)
        return len(term.phases) if isinstance(term, Objective) else 1

    def _ordinary_steps(self) -> bool:
        situation = f"On an ordinary batch at progress {self.moment[1]}"
        with self.trying(situation):
            trial = self._new().warmed()
            return self._finite(trial, trial.batch(0), situation)
        return False

    def _trees(self, quietly: bool) -> None:
        remarks = len(self.report.remarks)
        for name, tree in _odd_trees(self.ground.data.splits.hierarchy.num_classes):
            with self.trying(f"On {name}", may_skip=True):
                trial = self._new(tree).warmed()
                self._finite(trial, trial.batch(0), f"On {name}")
        if quietly:
            del self.report.remarks[remarks:]

    def _finite(self, trial: LossTrial, batch: Batch, situation: str, scale: float = 1) -> bool:
        step = trial.step(batch, scale)
        # What it keeps from a bad batch shows only on the next one.
        if step.finite and trial.step(trial.batch(1)).finite:
            return True
        part = "its next step" if step.finite else "its gradient"
        part = part if step.value.isfinite() else "its value"
        self.report.add("not-finite", f"{situation}, {part} is NaN or infinite.", FINITE_FIX)
        return False

    def _gradient(self, classifies: bool) -> None:
        """A weight may ramp up or down, and a margin may hold at one scale."""
        trial, steps = self._new(), []
        for number, (progress, scale) in enumerate([(0, 1), (0.3, 1), (0.6, 0.02), (0.99, 20)]):
            batch = trial.batch(number, progress)
            steps.append(trial.step(replace(batch, features=scale * batch.features)))
            if not steps[-1].finite:
                situation = f"At progress {progress}, with features of size {scale}"
                self.report.add("not-finite", f"{situation}, it is NaN or infinite.", FINITE_FIX)
        is_objective, to_head = isinstance(trial.term, Objective), any(s.head.any() for s in steps)
        if not any(step.features.any() for step in steps) and (is_objective or not to_head):
            self.report.add(
                "no-gradient",
                "No gradient reaches the features, so it does not train the encoder.",
                "Compute it from batch.features or batch.logits with no detach(), item(), "
                "no_grad, argmax or torch.tensor() on the way. Time a warm-up by batch.progress.",
            )
        elif is_objective and classifies and not to_head:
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
            self.report.add(
                "lost-state", f"A checkpoint of its state_dict would lose {names}.", STATE_FIX
            )

    def _speed(self) -> None:
        trial = self._new().warmed()
        batch = trial.batch(0)

        def step() -> None:
            if (value := trial.term(trial.inputs(batch))).requires_grad:
                value.backward()

        seconds = seconds_of(step)
        self.report.remarks.append(
            f"Cost: {1000 * seconds:.2f} ms a step with the head, on one CPU thread: "
            f"{seconds / self.ground.step_seconds:.0%} of a step of {self.ground}."
        )
        obstacle = fast_path.obstacle(self._built, self.inspector.describe)
        promised = is_graph_safe(type(trial.term))
        if obstacle and promised:
            self.report.add(
                "not-graph-safe",
                f"It sets graph_safe, but {obstacle}.",
                "Remove graph_safe. Or use masks for selections, torch.where for branches, "
                "buffers updated in place, and batch.progress.",
            )
        elif obstacle:
            self.report.remarks.append(f"Fast path: no, since {obstacle}.")
        elif fast_path.draws_random_numbers(self._built()):
            self.report.remarks.append("Fast path: no, since it draws random numbers.")
        else:
            how = "" if promised else ", once the class sets graph_safe = True"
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


def _odd_trees(classes: int) -> Iterator[tuple[str, Hierarchy]]:
    yield "a flat tree", Hierarchy.from_paths([f"c{index}"] for index in range(classes))
    branches = [f"{index % 2}{index:0{DEEP}b}"[: index % DEEP] for index in range(classes)]
    paths = ([*branch, f"c{index}"] for index, branch in enumerate(branches))
    yield "a deep tree with classes at several depths", Hierarchy.from_paths(paths)
