"""What a check found."""

import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from benchmark.checking.devices import LeftOnTheCpu
from benchmark.errors import InputError, MissingData, Skip

FIX_BY_MESSAGE = {
    "backward through the graph a second time": "Call .detach() on what you keep between steps.",
    "modified by an inplace operation": "Compute with a clone() of what you update in this step.",
    "before Module.__init__": "Start the constructor with super().__init__().",
    "attribute '_backward_hooks'": "Start the constructor with super().__init__().",
    "forward() missing": "Write forward(self, batch), and use batch.logits and batch.labels.",
    "unknown metric": "Return the names that `metrics` declares.",
    "shape '[]' is invalid": "Give log() one number, such as a mean.",
    "CUDA": "Take the device from an input, as in device=batch.features.device.",
}
GENERAL_FIX = "Mend that line. Only where the plugin would mean nothing, raise Skip instead."


@dataclass(frozen=True)
class Finding:
    code: str
    """The kind of fault, such as `no-gradient`."""
    problem: str
    fix: str


@dataclass
class Fault(Exception):
    """A finding that ends the check that met it."""

    code: str
    problem: str
    fix: str


@dataclass
class Report:
    subject: str
    findings: list[Finding] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """What is worth knowing and is no fault, such as the cost of a step."""

    def add(self, code: str, problem: str, fix: str) -> None:
        """The first of each kind is kept, since the rest mostly share its cause."""
        if all(finding.code != code for finding in self.findings):
            self.findings.append(Finding(code, problem, fix))

    def __str__(self) -> str:
        lines = [f"{self.subject}: {'FAILED' if self.findings else 'ok'}"]
        for finding in self.findings:
            lines += [_wrapped(f"[{finding.code}] {finding.problem}", 2)]
            lines += [_wrapped(f"Fix: {finding.fix}", 4)]
        return "\n".join(lines + [_wrapped(remark, 2) for remark in self.remarks])


@dataclass(frozen=True)
class Inspector:
    """A report, and the way from a plugin's exceptions into it."""

    report: Report
    describe: Callable[[BaseException], str]

    @contextmanager
    def trying(self, situation: str, may_skip: bool = False) -> Iterator[None]:
        """An exception ends the block, and becomes a finding."""
        try:
            yield
        except MissingData:
            raise
        except Fault as fault:
            self.report.add(fault.code, f"{situation}, {fault.problem}", fault.fix)
        except LeftOnTheCpu as error:
            self.report.add(
                "on-cpu",
                f"With its inputs on a simulated GPU, {self.describe(error).partition(': ')[2]}",
                "Keep tensors with register_buffer, and modules in nn.ModuleList, so that they "
                "move. Give new tensors an input's .device, and don't ask whether there is CUDA.",
            )
        except Exception as error:
            if may_skip and isinstance(error, Skip):
                self.report.remarks.append(f"{situation}, it is skipped: {error}.")
                return
            cause = str(error) if isinstance(error, InputError) else self.describe(error)
            fixes = (fix for text, fix in FIX_BY_MESSAGE.items() if text in cause)
            self.report.add("raises", f"{situation}: {cause}", next(fixes, GENERAL_FIX))


def _wrapped(text: str, indent: int) -> str:
    return textwrap.fill(
        text,
        100,
        initial_indent=" " * indent,
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
