"""CUDA graphs: a step is captured once, and then replayed with no Python."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import nn

from benchmark.training.step import Inputs, Outputs

WARM_UP_STEPS = 3

Step = Callable[[Inputs, int, AbstractContextManager[None]], Outputs]
Capture = Callable[[Callable[[], Outputs]], tuple[Outputs, Callable[[], None]]]
"""Records a call's work without doing it. Gives its outputs, and a replay that fills them."""


class Uncapturable(Exception):
    """A capture failed, which may leave CUDA unusable in this process."""


def is_graph_safe(plugin: type) -> bool:
    """A subclass may add any state, so the promise is not inherited."""
    return bool(vars(plugin).get("graph_safe"))


def _capture_on_cuda(work: Callable[[], Outputs]) -> tuple[Outputs, Callable[[], None]]:
    graph = torch.cuda.CUDAGraph()
    # On the stream of the warm-up. Other threads may go on pinning the next batches.
    stream = torch.cuda.current_stream()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        outputs = work()
    return outputs, graph.replay


CAPTURES: dict[str, Capture] = {"cuda": _capture_on_cuda}


class Replay:
    """Takes the steps of one phase, with one set of active terms. The first few run eagerly.

    A replay would freeze `python_state`, so if that changes in those steps, all stay eager.
    """

    def __init__(
        self,
        step: Step,
        capture: Capture,
        parameters: Sequence[nn.Parameter],
        python_state: Callable[[], object],
    ) -> None:
        self._step, self._capture, self._parameters = step, capture, parameters
        self._python_state, self._steps = python_state, 0
        self._replay: Callable[[], None] | None = None
        self._steady = True

    def __call__(
        self, inputs: Inputs, phase: int, loss_stream: AbstractContextManager[None]
    ) -> Outputs:
        self._steps += 1
        if self._steps == 1 or not self._steady:  # The first may make what was left for later.
            return self._step(inputs, phase, loss_stream)
        if self._steps <= WARM_UP_STEPS:
            before = self._python_state()
            outputs = self._step(inputs, phase, loss_stream)
            self._steady = self._python_state() == before
            return outputs
        self._replay = self._replay or self._captured(inputs, phase)
        for fixed, given in zip(self._inputs, inputs, strict=True):
            fixed.copy_(given)
        self._replay()
        for parameter, gradient in zip(self._parameters, self._gradients, strict=True):
            parameter.grad = gradient
        loss, logged = self._outputs  # The next replay writes over these.
        return Outputs(loss.clone(), {name: value.clone() for name, value in logged.items()})

    def _captured(self, inputs: Inputs, phase: int) -> Callable[[], None]:
        self._inputs = fixed = Inputs(*(tensor.clone() for tensor in inputs))
        try:
            # A capture can't swap generators. The warm-up has shown that the loss draws nothing.
            self._outputs, replay = self._capture(lambda: self._step(fixed, phase, nullcontext()))
        except Exception as error:
            cause = error.__context__ or error  # Ending a spoiled capture raises a vaguer one.
            raise Uncapturable(str(cause).partition("\n")[0]) from error
        self._gradients = [parameter.grad for parameter in self._parameters]
        return replay
