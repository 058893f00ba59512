"""A transformer that scores texts: how it is loaded, where it runs, and in what batches."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from sentcnn.errors import InputError, TrainingError
from sentcnn.native.arrays import Floats, Longs
from sentcnn.progress import Progress
from sentcnn.training.teacher.source import Source, first_line

_MOST_TOKENS = 512  # of a text; the teacher reads no further
_CHARACTERS_A_TOKEN = 20  # more than any text needs, so the rest is not worth tokenizing
_TEXTS_AT_ONCE = 20_000  # tokenized and sorted by length together
_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 1280, 8192  # a processor is fastest within its caches


def choose_device(name: str | None) -> torch.device:
    """The named device, or the GPU if there is one."""
    gpu = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    if name is None or name == "auto":
        return gpu or torch.device("cpu")
    gpus = [f"{gpu.type}:{n}" for n in range(torch.accelerator.device_count())] if gpu else []
    if str(name) not in ("cpu", *gpus, *([gpu.type] if gpu else [])):
        known = ", ".join(["auto", "cpu", *gpus])
        raise InputError(f"device is {name!r}, which torch does not find. Give one of: {known}.")
    return torch.device(name)


def _has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    supported = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return device.type == "cpu" and bool(supported())


@contextmanager
def running(name: str, device: torch.device, threads: int, seed: int) -> Iterator[None]:
    """Make torch quiet and repeatable, and put the caller's settings back afterwards."""
    logs = transformers.utils.logging
    with ExitStack() as undo:
        undo.enter_context(warnings.catch_warnings(action="ignore"))
        for logger in map(logging.getLogger, ("transformers", "huggingface_hub")):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        if logs.is_progress_bar_enabled():
            undo.callback(logs.enable_progress_bar)
            logs.disable_progress_bar()  # type: ignore[no-untyped-call]
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads)
        # New weights are drawn on the processor, and nothing else in the teacher is random.
        undo.enter_context(torch.random.fork_rng(devices=[]))
        torch.default_generator.manual_seed(seed)
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise TrainingError(
                f"The teacher {name} does not fit in the memory of {device}. Choose a smaller "
                'one, or run it on the processor: --device cpu (device="cpu" in Python).'
            ) from error


class Encoder(nn.Module):
    """A pretrained classifier, or with `label_count` an encoder under a new linear layer."""

    def __init__(self, source: Source, device: torch.device, label_count: int | None) -> None:
        super().__init__()
        self.device, self._half = device, _has_fast_bfloat16(device)
        self._batch_tokens = _CPU_BATCH_TOKENS if device.type == "cpu" else _GPU_BATCH_TOKENS
        try:
            self._tokenizer, self.body = _load(source, device, classifier=label_count is None)
            config = self.body.config
            self.head = nn.Linear(config.hidden_size, label_count) if label_count else None
            positions = getattr(config, "max_position_embeddings", 0)
            # RoBERTa keeps two of its positions for padding.
            room = positions - 2 if positions > 2 else _MOST_TOKENS
            self._most_tokens = min(_MOST_TOKENS, self._tokenizer.model_max_length, room)
            self._pad = getattr(config, "pad_token_id", None) or 0
            self.eval().to(device)
            with torch.no_grad():
                self(self.encode(["A text.", "Another, to see that it reads text in batches."]))
        except torch.OutOfMemoryError:
            raise
        except Exception as error:  # each architecture and transport fails in its own way
            raise TrainingError(
                f"Cannot load the teacher {source.name}: {first_line(error)}. It must be a text "
                "model, with its tokenizer, that transformers runs without remote code."
            ) from error

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        most = self._most_tokens
        # A lone surrogate, which the CNN passes over, would stop this tokenizer.
        cut = [t[: most * _CHARACTERS_A_TOKEN].encode(errors="ignore").decode() for t in texts]
        found = self._tokenizer(cut, truncation=True, max_length=most, return_attention_mask=False)
        return [ids or [self._pad] for ids in found["input_ids"]]

    def batches(self, lengths: Longs) -> Iterator[Longs]:
        """Places in `lengths`, in batches of like length, so that little is spent on padding."""
        order = np.argsort(-lengths, kind="stable")
        while len(order):
            size = max(1, self._batch_tokens // lengths[order[0]])
            yield order[:size]
            order = order[size:]

    def forward(self, texts: list[list[int]]) -> Tensor:
        """(texts, labels), before softmax or sigmoid."""
        longest = max(map(len, texts))
        ids = torch.tensor([t + [self._pad] * (longest - len(t)) for t in texts])
        lengths = torch.tensor(list(map(len, texts)))[:, None]
        mask = (torch.arange(longest) < lengths).long().to(self.device)
        with ExitStack() as precision:
            if self._half and self.body.dtype == torch.float32:
                precision.enter_context(torch.autocast(self.device.type, torch.bfloat16))
            output = self.body(input_ids=ids.to(self.device), attention_mask=mask)
        if self.head is None:
            return torch.as_tensor(output.logits).float()
        states = output.last_hidden_state.float() * mask[..., None]  # (texts, tokens, dimensions)
        return torch.as_tensor(self.head(states.sum(1) / mask.sum(1, keepdim=True)))

    def scores(self, texts: Sequence[str], progress: Progress) -> Floats:
        """`forward` for any number of texts. The encoder cannot be tuned afterwards."""
        if self._half:  # not the buffers: rotary positions need their precision
            for parameter in self.body.parameters():
                parameter.data = parameter.data.bfloat16()
        parts, done, total = [], 0, sum(len(text) + 1 for text in texts)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = texts[start : start + _TEXTS_AT_ONCE]
            ids, found = self.encode(some), []
            batches = list(self.batches(np.array(list(map(len, ids)))))
            for batch in batches:
                with torch.inference_mode():
                    found.append(self([ids[at] for at in batch]).cpu().numpy())
                done += sum(len(some[at]) + 1 for at in batch)
                progress.update("The teacher is labelling", done, total)
            parts.append(np.concatenate(found)[np.argsort(np.concatenate(batches))])
        return np.concatenate(parts)


def _load(source: Source, device: torch.device, classifier: bool) -> tuple[Any, Any]:
    options: dict[str, Any] = {"revision": source.revision or "main", "trust_remote_code": False}
    tokenizer = transformers.AutoTokenizer.from_pretrained(source.name, **options)
    if len(tokenizer) <= len(set(tokenizer.all_special_tokens)):
        raise ValueError("its tokenizer's files are missing")
    if device.type == "cpu":  # fused attention is slower on short texts, above all backwards
        options["attn_implementation"] = "eager"
    kind = transformers.AutoModelForSequenceClassification if classifier else transformers.AutoModel
    body, report = kind.from_pretrained(
        source.name, dtype=torch.float32, output_loading_info=True, **options
    )
    # The library fills in what is missing with random weights, and only logs it.
    if missing := [key for key in report["missing_keys"] if classifier or "pooler" not in key]:
        raise ValueError(f"it has no weights for {min(missing)}")
    if not classifier and body.config.is_encoder_decoder:
        body = body.get_encoder()
    return tokenizer, body
