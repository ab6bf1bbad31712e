"""Turns texts and a tokenizer into files, and into the batches on which a module is exported."""

import csv
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harrow_analysis.tokens import Service

from harrow._data import LABEL_KEYS, Samples, check_same_order, is_torch, loader_of
from harrow._errors import InputError
from harrow._flags import is_path
from harrow._inputs import Inputs

SENTENCES = ["A short one.", "This  one, of 12 words or so, is LONGER than the Café's others!", "no"]
LONGEST_PROBE = 512  # in tokens
NO_LIMIT = 1 << 30  # a tokenizer without one has 1e30


def is_labelled_text(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[0], str)


def is_pair(data: Any) -> bool:
    """Whether it is texts and their labels. A list may also hold two texts, each with its label."""
    if not isinstance(data, tuple | list) or len(data) != 2 or isinstance(data[0], str | Mapping):
        return False
    return isinstance(data, tuple) or not all(map(is_labelled_text, data))


def listed(values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(
            f"data must be a list of texts, or of texts with labels, not {type(values).__name__}"
        )
    return list(values.tolist() if hasattr(values, "tolist") else values)


def frame_of(data: Any) -> pd.DataFrame:
    """Of a table, its own columns; else `text`, and perhaps `label`."""
    if (loader := loader_of(data)) is not None:
        pairs = (
            tuple(one) if isinstance(one, list) and not isinstance(one[0], str) else one for one in loader
        )
        return pd.concat([frame_of(batch) for batch in pairs] or [pd.DataFrame()])
    if hasattr(data, "to_pandas"):
        data = data.to_pandas()
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping):
        check_same_order({f"data[{name!r}]": column for name, column in data.items()})
        if len({len(listed(column)) for column in data.values()}) > 1:
            raise InputError("data: its columns differ in length")
        return pd.DataFrame({name: listed(column) for name, column in data.items()})
    if is_pair(data):
        return frame_of({"text": data[0], "label": data[1]})
    items = listed(data)
    if all(isinstance(item, Mapping) for item in items):
        return pd.DataFrame(items)
    if all(map(is_labelled_text, items)):
        return pd.DataFrame([(text, plain(label)) for text, label in items], columns=["text", "label"])
    if strangers := [item for item in items if not isinstance(item, str) and pd.isna(item) is not True]:
        raise InputError(f"with edits=, data must hold texts, and it has a {type(strangers[0]).__name__}")
    return pd.DataFrame({"text": items})


def plain(label: Any) -> Any:
    return label.tolist() if is_torch(label, "torch", "Tensor") else label


def write_table(table: pd.DataFrame, file: Path) -> None:
    """The last column numbers the lines, so that none is taken for the heading or for an empty one."""
    numbered = table.reset_index(drop=True)
    numbered.insert(table.shape[1], "index", numbered.index, allow_duplicates=True)
    try:
        numbered.to_csv(file, sep="\t", index=False, quoting=csv.QUOTE_ALL, lineterminator="\n")
    except UnicodeError as fault:
        raise InputError(f"data: {fault}") from None


def write_texts(inputs: Inputs, data: Any, labels: Any, label_column: Any) -> tuple[Path, Any]:
    """Gives the file, and the labels: `labels`, or else those within `data`."""
    if labels is None and is_pair(data) and isinstance(data[0], pd.DataFrame):
        data, labels = data
    check_same_order({"data": data, "labels": labels})
    table = frame_of(data)
    if table.empty:
        raise InputError("data must have at least one text")
    if label_column is None and (key := next((key for key in LABEL_KEYS if key in table), None)):
        table, labels = table.drop(columns=key), table[key].tolist() if labels is None else labels
    return inputs.add("texts.tsv", lambda file: write_table(table, file)), labels


def token_limit(tokenizer: Any, module: Any) -> int:
    """RoBERTa counts its positions on from that of the padding."""
    positions = getattr(getattr(module, "config", None), "max_position_embeddings", None) or NO_LIMIT
    for name, part in module.named_modules() if module is not None else ():
        if name.endswith("position_embeddings") and getattr(part, "padding_idx", None) is not None:
            positions -= part.padding_idx + 1
    return min(getattr(tokenizer, "model_max_length", NO_LIMIT), positions if positions > 0 else NO_LIMIT)


def description_of(tokenizer: Any, module: Any) -> str:
    """The text of a tokenizer.json that cuts a text off where the module must."""
    from tokenizers import Tokenizer

    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if not is_path(backend) and not isinstance(backend, Tokenizer):
        raise InputError(
            "tokenizer must be the path of a tokenizer.json, or a tokenizer that Hugging Face's library "
            f"`tokenizers` backs, not {type(tokenizer).__name__}"
        )
    try:
        text = backend.to_str() if isinstance(backend, Tokenizer) else Path(backend).read_text("utf-8")
        own = Tokenizer.from_str(text)
    except Exception as fault:  # the library raises no narrower kind
        raise InputError(f"{tokenizer}: {fault}") from None
    if backend is not tokenizer:  # which has the settings of its last call
        own.no_truncation()
        own.no_padding()
        if tokenizer.pad_token_id is not None:
            own.enable_padding(pad_id=tokenizer.pad_token_id, pad_token=tokenizer.pad_token)
    cut = own.truncation or {
        "max_length": NO_LIMIT,
        "direction": getattr(tokenizer, "truncation_side", "right"),
    }
    if (limit := token_limit(tokenizer, module)) < cut["max_length"]:
        own.enable_truncation(**cut | {"max_length": limit})
    if backend is not tokenizer and any(
        own.encode(one).ids != tokenizer(one, truncation=True, max_length=limit)["input_ids"]
        for one in SENTENCES
    ):
        raise InputError("tokenizer: it does more than its tokenizer.json says, and Harrow has only that")
    return str(own.to_str())


def probes_for(description: str, tokenizer: Any) -> list[list[Samples]]:
    """Batches as the program makes them: of any size, or for a module that takes none, of one text."""
    service = Service(description)
    most = min((json.loads(description)["truncation"] or {}).get("max_length", NO_LIMIT), LONGEST_PROBE)
    names = ["input_ids", "attention_mask"]
    names += {"token_type_ids"}.intersection(getattr(tokenizer, "model_input_names", ()))

    def batch(*texts: str) -> Samples:
        encoded = service.encode(list(texts), most)
        shape = (len(texts), max(len(one["ids"]) for one in encoded))
        ids, mask, types = (np.full(shape, filler, np.int64) for filler in (service.facts["padding"], 0, 0))
        for row, one in enumerate(encoded):
            used = row, slice(len(one["ids"]))
            ids[used], mask[used], types[used] = one["ids"], 1, one["types"]
        return dict(zip(names, (ids, mask, types), strict=False))

    singles = [batch(text) for text in (*SENTENCES, " ".join(SENTENCES * most))]
    return [[batch(*SENTENCES[:2]), batch(*SENTENCES), *singles], singles]
