import pytest
import torch

from benchmark.training.hardware import choose_precision


@pytest.mark.parametrize(
    ("native", "heavy", "chosen"),
    [(True, True, "bfloat16"), (True, False, "float32"), (False, True, "float32")],
)
def test_a_cpu_gets_bfloat16_only_where_it_is_native_and_pays(monkeypatch, native, heavy, chosen):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    assert choose_precision("auto", torch.device("cpu"), heavy) == chosen
