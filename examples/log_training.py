"""Logs a model's weights and gradients to TensorBoard, and prints what float16 would lose.

Needs torch, transformers and tensorboard. The first run downloads the model, 90 MB, from
huggingface.co. The events go to the folder `runs`: see them with `tensorboard --logdir runs`.
"""

from pydoc_data.topics import topics

import torch
from torch.utils.tensorboard import SummaryWriter
from transformers import AutoModel, AutoTokenizer

import truebin

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LADDER = truebin.Log(per_octave=4)
FLUSHED = 2.0**-25  # float16 rounds up to here to zero. It is an edge, so the count is exact.

torch.manual_seed(0)
tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModel.from_pretrained(MODEL, add_pooling_layer=False).train()
pages = [page for page in topics.values() if len(page) > 1000]  # Of Python's own manual.
tokens = tokenizer(pages[:12], truncation=True, max_length=32, return_tensors="pt").input_ids
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)

with SummaryWriter("runs") as writer:
    for step, batch in enumerate(tokens.split(4)):
        # The model learns which second half of a passage goes with which first half.
        first, second = (model(half).last_hidden_state.mean(1) for half in batch.chunk(2, 1))
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(first @ second.T, torch.arange(len(batch)))
        torch.autograd.backward(loss)

        whole = truebin.Histogram(LADDER, closed="right", absolute=True)
        for name, tensor in model.named_parameters():
            weights = truebin.Histogram(LADDER).fill(tensor)
            gradients = truebin.Histogram(LADDER, closed="right", absolute=True).fill(tensor.grad)
            for tag, histogram in ((f"weights/{name}", weights), (f"gradients/{name}", gradients)):
                writer.add_histogram_raw(tag, global_step=step, **histogram.to_tensorboard())
            whole += gradients
        optimizer.step()

        counts, edges = whole.to_numpy()
        is_nonzero = edges[:-1] > 0  # Zeros have a bin of their own.
        lost, total = counts[is_nonzero & (edges[1:] <= FLUSHED)].sum(), counts[is_nonzero].sum()
        print(
            f"step {step}: float16 flushes {lost} of {total} nonzero gradients, {lost / total:.3%}"
        )
