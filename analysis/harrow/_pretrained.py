"""What Hugging Face's models and processors say of themselves, as flags."""

import json
import re
from collections.abc import Mapping
from typing import Any

from harrow._errors import InputError
from harrow._flags import asks_for_property
from harrow._inputs import Inputs


def own_classes(model: Any) -> list[str] | None:
    """None also where they are the placeholders that any configuration has."""
    names = getattr(getattr(model, "config", None), "id2label", None)
    if not isinstance(names, Mapping) or all(re.fullmatch(r"LABEL_\d+", str(one)) for one in names.values()):
        return None
    by_number = {int(number): name for number, name in names.items()}
    return [str(by_number.get(number, number)) for number in range(max(by_number) + 1)]


def own_task(model: Any, flags: Mapping[str, Any]) -> dict[str, str]:
    """For a model whose classes do not exclude each other, unless the user asks for something else."""
    problem = getattr(getattr(model, "config", None), "problem_type", None)
    is_open = flags.get("task") in (None, "auto") and not asks_for_property(flags)
    return {"task": "tags"} if is_open and problem == "multi_label_classification" else {}


def speech_flags(inputs: Inputs, processor: Any) -> dict[str, Any]:
    """From a CTC model's tokenizer, or from its processor, which also says how the model takes sound."""
    tokenizer = getattr(processor, "tokenizer", processor)
    if not hasattr(tokenizer, "get_vocab"):
        raise InputError(
            f"tokenizer must be a path, a tokenizer or a processor, not {type(processor).__name__}"
        )
    vocabulary = json.dumps(tokenizer.get_vocab(), sort_keys=True)
    extractor = getattr(processor, "feature_extractor", None)
    return {
        "tokenizer": inputs.add("vocab.json", lambda file: file.write_text(vocabulary)),
        "sample_rate": getattr(extractor, "sampling_rate", None),
        "standardize": getattr(extractor, "do_normalize", None),
    }
