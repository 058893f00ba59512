"""Fine-tune an encoder, and the layer on top of it, on labelled rows."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch

from sentcnn.native.arrays import Longs
from sentcnn.progress import Progress
from sentcnn.training.targets import Targets
from sentcnn.training.teacher.encoder import Encoder
from sentcnn.training.teacher.settings import Tuning

_WARM_UP = 0.1
_LAYER_NUMBER = re.compile(r"\.(\d+)\.")


def fine_tune(
    encoder: Encoder,
    texts: Sequence[str],
    targets: Targets,
    rows: Longs,  # of `texts` and `targets`: those to learn from
    tuning: Tuning,
    random: np.random.Generator,
    progress: Progress,
) -> None:
    """Dropout stays off: in so few epochs it costs time and gains nothing."""
    ids = encoder.encode([texts[row] for row in rows.tolist()])
    lengths = np.array(list(map(len, ids)))
    steps = tuning.steps(len(rows))
    _start_at_the_prior(encoder, targets, rows)
    groups = _parameter_groups(encoder, tuning)
    fused = encoder.device.type in ("cpu", "cuda")
    optimiser = torch.optim.AdamW(groups, weight_decay=0.01, fused=fused)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser,
        lambda step: min(
            (step + 1) / (_WARM_UP * steps), (steps - step) / (1 - _WARM_UP) / steps, 1
        ),
    )
    for step, batch in enumerate(islice(_batches(lengths, tuning.batch_size, random), steps)):
        for places in encoder.batches(lengths[batch]):  # long texts go through a few at a time
            part = batch[places]
            with torch.enable_grad():
                scores = encoder([ids[at] for at in part])
            _, d_scores = targets.loss(scores.detach().cpu().numpy(), rows[part])
            scores.backward(torch.from_numpy(d_scores * (len(part) / len(batch))).to(scores))
        torch.nn.utils.clip_grad_norm_(encoder.parameters(), 1.0, foreach=fused)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        progress.update("Fine-tuning the teacher", step + 1, steps)


def _start_at_the_prior(encoder: Encoder, targets: Targets, rows: Longs) -> None:
    """A head of zeros sends the encoder no gradient until it has something to say."""
    assert encoder.head is not None
    sample = rows[:: 1 + len(rows) // 2000]
    prior = (targets.dense(sample).sum(axis=0) + 1) / (len(sample) + 2)
    bias = np.log(prior / (1 - prior) if targets.multi_label else prior)
    with torch.no_grad():
        encoder.head.weight.zero_()
        encoder.head.bias.copy_(torch.from_numpy(bias))


def _parameter_groups(encoder: Encoder, tuning: Tuning) -> list[dict[str, Any]]:
    """Lower layers learn more slowly, and the lowest not at all, which saves their backward pass.

    The embedding stays as it is, so a word that no training row has still sits among its like.
    """
    assert encoder.head is not None
    layers: dict[int, list[torch.nn.Parameter]] = {}
    encoder.body.requires_grad_(False)
    for name, parameter in encoder.body.named_parameters():
        if found := _LAYER_NUMBER.search(name):
            layers.setdefault(int(found[1]), []).append(parameter)
    groups = [{"params": list(encoder.head.parameters()), "lr": tuning.head_rate}]
    top_rate = tuning.rate_by_width / encoder.head.in_features
    for number, parameters in layers.items():
        if number >= int(tuning.frozen * len(layers)):
            depth = 1 - number / max(len(layers) - 1, 1)
            tuned = [parameter.requires_grad_() for parameter in parameters]
            groups.append({"params": tuned, "lr": top_rate * tuning.lowest_rate**depth})
    return groups


def _batches(lengths: Longs, size: int, random: np.random.Generator) -> Iterator[Longs]:
    """Batches of texts of nearly one length, in a new order and new company each epoch."""
    while True:
        order = np.argsort(lengths * random.lognormal(0, 0.05, len(lengths)))
        batches = np.array_split(order, math.ceil(len(order) / size))
        yield from (batches[at] for at in random.permutation(len(batches)))
