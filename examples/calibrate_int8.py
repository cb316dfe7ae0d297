"""Calibrates a sentence encoder's activations for int8, and prints the error of each method.

Needs torch and transformers. The first run downloads the model, 90 MB, from huggingface.co.
"""

from pydoc_data.topics import topics
from typing import Literal

import torch
from torch import Tensor
from torch.nn import Module
from transformers import AutoModel, AutoTokenizer

import truebin

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
METHODS: list[Literal["percentile", "mse", "entropy"]] = ["percentile", "mse", "entropy"]

tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
pages = [page for page in topics.values() if len(page) > 1000]  # Of Python's own manual.
tokens = tokenizer(pages[:20], truncation=True, max_length=64, return_tensors="pt").input_ids
for_calibration, held_out = tokens[:16], tokens[16:]

# The inputs of the feed-forward blocks have a few channels that are far larger than the others.
layers = [block.intermediate for block in model.encoder.layer]
# With no range the bins grow as needed, so nothing has to be known of a layer beforehand.
histograms = {
    "tensor": {layer: truebin.Histogram(2048, absolute=True) for layer in layers},
    "channel": {layer: truebin.Histogram(256, absolute=True, axis=(0, 1)) for layer in layers},
}
thresholds: dict[Module, Tensor] = {}


def record_or_quantise(layer: Module, inputs: tuple[Tensor]) -> Tensor | None:
    if not thresholds:
        for of_layers in histograms.values():
            of_layers[layer].fill(inputs[0])
        return None
    step = thresholds[layer] / 127
    return (inputs[0] / step).round().clamp(-127, 127) * step


with torch.inference_mode():
    exact = model(held_out).last_hidden_state
    for layer in layers:
        layer.register_forward_pre_hook(record_or_quantise)
    for batch in for_calibration.split(8):
        model(batch)

    print(f"{'by':<10}{'method':<12}{'error':>8}{'against min/max':>18}")
    for scope, of_layers in histograms.items():
        errors = {}
        for method in (None, *METHODS):
            for layer, histogram in of_layers.items():
                found = histogram.clip_threshold(method) if method else histogram.max
                thresholds[layer] = torch.as_tensor(found, dtype=torch.float32)
            errors[method] = (model(held_out).last_hidden_state - exact).norm() / exact.norm()
            ratio = errors[method] / errors[None]
            print(f"{scope:<10}{method or 'min/max':<12}{errors[method]:>8.2%}{ratio:>17.2f}x")
