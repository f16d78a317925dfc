from pathlib import Path

from runs import TOY, records, to_do

FAULTY = """
    import os
    import torch
    from benchmark import Regularizer, hookimpl

    class Faulty(Regularizer):
        def __init__(self, task, fault: str):
            super().__init__()
            self.fault = fault

        def forward(self, batch):
            print("chatter")
            if self.fault == "raises" and not os.path.exists("mended"):
                raise KeyError("my own message")
            if self.fault == "dies":
                os._exit(7)
            return {"nan": torch.tensor(torch.nan), "vector": batch.logits[0]}.get(
                self.fault, torch.zeros(())
            )

    @hookimpl
    def bench_losses():
        return {"faulty": Faulty}
"""


def test_a_failing_cell_costs_only_itself_and_is_retried(bench, write):
    write("faulty.py", FAULTY)
    line = f"run {TOY} --plugin faulty.py -p merged --seeds 1 -l erm"
    result = bench(f"{line} -l 'faulty(fault=[raises, dies, nan, vector])'", status=1)

    errors = [record["error"] for record in records().values()]
    assert errors == [None, "KeyError", "its process died", "Diverged", "TypeError"]
    assert 'raise KeyError("my own message")' in result.stderr
    assert "faulty must return a scalar tensor" in result.stderr
    assert "faulty(fault=nan): 1 of 1 seed failed (Diverged)." in result.stdout
    assert "chatter" not in result.stdout
    assert len(list(Path("results/cache/logs").iterdir())) == 4

    write("mended", "")
    assert to_do(bench(f"{line} -l 'faulty(fault=raises)'")) == (1, 2)
