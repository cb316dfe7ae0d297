import re
import runpy
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

pytestmark = pytest.mark.model_hub

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_calibration_prints_each_methods_error_against_min_max(capsys):
    found = runpy.run_path(str(EXAMPLES / "calibrate_int8.py"))
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    errors = {(scope, method): float(error.rstrip("%")) for scope, method, error, _ in rows}
    assert len(errors) == 8
    assert 0 < errors["channel", "min/max"] < errors["tensor", "min/max"]

    # Min/max scaling again, without a histogram.
    model, largest = found["model"], {}

    def scaled(layer, inputs):
        step = largest.setdefault(layer, inputs[0].abs().max()) / 127
        return (inputs[0] / step).round().clamp(-127, 127) * step if is_calibrated else None

    for layer in found["layers"]:
        layer._forward_pre_hooks.clear()
        layer.register_forward_pre_hook(scaled)
    with torch.inference_mode():
        is_calibrated = False
        model(found["for_calibration"])
        is_calibrated = True
        difference = model(found["held_out"]).last_hidden_state - found["exact"]
    expected = 100 * float(difference.norm() / found["exact"].norm())
    assert errors["tensor", "min/max"] == pytest.approx(expected, rel=0.05)


def test_logging_writes_every_tensor_and_counts_what_float16_flushes(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    tensors = dict(runpy.run_path(str(EXAMPLES / "log_training.py"))["model"].named_parameters())
    last = re.findall(r"flushes (\d+) of (\d+)", capsys.readouterr().out)[-1]
    total = sum(one.grad.count_nonzero() for one in tensors.values())
    kept = sum(one.grad.half().count_nonzero() for one in tensors.values())
    assert [*map(int, last)] == [total - kept, total]
    assert 0 < kept < total

    events = EventAccumulator("runs", {"histograms": 0}).Reload()
    for name, tensor in tensors.items():
        for kind in ("weights", "gradients"):
            steps = events.Histograms(f"{kind}/{name}")
            assert [sum(one.histogram_value.bucket) for one in steps] == [tensor.numel()] * 3
