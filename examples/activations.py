"""Prints the 99.99th percentile of each layer's absolute activations, as for quantising a model.

Needs torch and transformers. The first run downloads the model, 90 MB, from huggingface.co.
"""

from collections import defaultdict
from functools import partial
from pydoc_data.topics import topics

import torch
from transformers import AutoModel, AutoTokenizer

import truebin

MODEL = "sentence-transformers/all-MiniLM-L6-v2"

# With no range the bins grow as needed, so nothing has to be known of a layer beforehand.
histograms: dict[str, truebin.Histogram] = defaultdict(partial(truebin.Histogram, bins=2048))


def record(name: str, _layer: torch.nn.Module, _inputs: object, output: torch.Tensor) -> None:
    histograms[name].fill(output.abs())


tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
for name, layer in model.named_modules():
    if not list(layer.children()):
        layer.register_forward_hook(partial(record, name))

with torch.inference_mode():
    for text in list(topics.values())[:16]:  # Pages of Python's own manual.
        model(**tokenizer(text, truncation=True, max_length=128, return_tensors="pt"))

print(f"{'layer':<50}{'values':>10}{'99.99%':>10}")
for name, histogram in histograms.items():
    print(f"{name:<50}{histogram.values().sum():>10}{histogram.quantile(0.9999):>10.3f}")
