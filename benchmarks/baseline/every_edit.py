"""Tries every edit of one character on a sentence, with DistilBERT in PyTorch."""

import copy
import random
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import torch

PRINTABLE = "".join(map(chr, range(32, 127)))
BATCH = 32
# bfloat16 only screens. It is off by less than a tenth of this, and float32 judges what comes so near.
NEAR = 0.5


def single_edits(sentence: str, alphabet: str) -> set[str]:
    places = range(len(sentence) + 1)
    edits = {
        sentence[:at] + new + sentence[at + cut :]
        for at in places
        for cut in (0, 1)
        for new in ("", *alphabet)
    }
    return edits - {sentence}


class EveryEdit:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.exact, self.coarse, self.tokenizer = model, copy.deepcopy(model).bfloat16(), tokenizer
        # Only the first token is read after the last layer.
        self.coarse.distilbert.transformer.layer[-1].ffn.register_forward_pre_hook(lambda _, x: x[0][:, :1])

    def batches(self, texts: list[str]) -> Iterator[list[tuple[tuple[int, ...], str]]]:
        """Texts with the same tokens come once. Those of a batch have one length."""
        tokens = (tuple(one.ids) for one in self.tokenizer.backend_tokenizer.encode_batch_fast(texts))
        waiting = defaultdict(list)
        for ids, text in dict(zip(tokens, texts, strict=True)).items():
            waiting[len(ids)].append((ids, text))
            if len(waiting[len(ids)]) == BATCH:
                yield waiting.pop(len(ids))
        yield from waiting.values()

    def flip(self, sentence: str, label: int, alphabet: str = PRINTABLE) -> str | None:
        """An edited sentence that loses `label`, if there is any."""
        texts = sorted(single_edits(sentence, alphabet))
        random.Random(0).shuffle(texts)
        with torch.inference_mode():
            for batch in self.batches(texts):
                ids = torch.tensor([one for one, _ in batch])
                scores = self.coarse(ids).logits.float()
                for near in (scores[:, 1 - label] - scores[:, label] > -NEAR).nonzero()[:, 0]:
                    if self.exact(ids[near, None]).logits.argmax() != label:
                        return batch[int(near)][1]
        return None
