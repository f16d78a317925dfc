"""Whether a loss keeps the promises of `graph_safe`."""

from collections.abc import Callable
from dataclasses import replace

from torch import Tensor

from benchmark.checking.devices import MetaTrace
from benchmark.checking.loss_trial import LossTrial, changed, tensors_of
from benchmark.training.seeding import RandomStream


def obstacle(new: Callable[[], LossTrial], describe: Callable[[BaseException], str]) -> str | None:
    """Why replaying one captured step would not give the loss's later steps."""
    trial = new().fitted().warmed(1)
    state, tensors = trial.state(), trial.registered()
    trial.step(trial.batch(0))
    for name in changed(state, trial.state()):
        if not isinstance(trial.attributes()[name], Tensor):
            return f"it changes self.{name} in Python at each step"
    for name, tensor in trial.registered().items():
        if tensor is not tensors.get(name):
            return f"it replaces self.{name} at each step, and does not update it in place"

    if new().uploads_on_a_device():
        return "it copies values from the CPU to the device at each step"

    trial, traces = new().fitted(), []
    for module in (trial.term, trial.head):
        module.to("meta")
    for number in range(3):
        batch = trial.batch(number)
        batch = replace(batch, **{k: v.to("meta") for k, v in tensors_of(batch).items()})  # type: ignore[arg-type]
        try:
            with RandomStream("check", number), MetaTrace() as trace:
                trial.term(trial.inputs(batch)).backward()
        except Exception as error:
            return (
                f"it waits for the device, or has shapes that depend on values: {describe(error)}"
            )
        traces.append(trace.operations)
    if traces[1] != traces[2]:  # The first step has no gradients to add to.
        return "it computes with a Python number that differs from step to step"
    return None


def draws_random_numbers(trial: LossTrial) -> bool:
    """Such a loss keeps its promise, but has its own random stream, which no graph can enter."""
    batch, stream = trial.fitted().batch(0), RandomStream("check")
    before = stream.position()
    with stream:
        trial.term(trial.inputs(batch))
    return stream.position() != before
