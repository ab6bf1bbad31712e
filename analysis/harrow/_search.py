"""`harrow.run`: from a user's objects to files, through the program, to a Run."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harrow_analysis.store import read_store

from harrow._data import (
    Samples,
    as_array,
    as_samples,
    class_lines,
    class_names,
    is_torch,
    label_lines,
    samples_and_labels,
)
from harrow._errors import InputError, MachineError, warn
from harrow._flags import PathLike, asks_for_property, is_path, operand, words_of
from harrow._inputs import Inputs, run_folder
from harrow._program import EXIT_GATE, EXIT_INPUT, EXIT_STOPPED, Outcome, call
from harrow._progress import progress
from harrow._results import GateError, Run

IMAGE_AXES = 4


def write_samples(inputs: Inputs, samples: Samples | pd.DataFrame) -> Path:
    if isinstance(samples, pd.DataFrame):
        # A heading of numbers could be taken for a row.
        table = samples.rename(columns=lambda name: name if isinstance(name, str) else f"X_{name}")
        return inputs.add("data.csv", lambda file: table.to_csv(file, index=False))
    if isinstance(samples, dict):
        return inputs.add("data.npz", lambda file: np.savez(file, allow_pickle=False, **samples))
    return inputs.add("data.npy", lambda file: np.save(file, samples))


def write_data(
    inputs: Inputs, data: Any, labels: Any, classes: Any, *, wants_labels: bool
) -> tuple[dict[str, Any], Samples | None]:
    """Gives the flags that name the files, and the samples if they were in memory. Labels that come within
    `data` are passed on only where they are wanted, since the program refuses what it would ignore."""
    samples = None
    if classes is None:
        classes = class_names(data)
    if classes is not None and not is_path(classes):
        classes = inputs.add("classes.txt", lambda file: file.write_text(class_lines(classes), "utf-8"))
    if data is not None and not is_path(data):
        given, found = samples_and_labels(data, labels)
        labels = found if wants_labels else labels
        data = write_samples(inputs, given)
        samples = None if isinstance(given, pd.DataFrame) else given
    if labels is not None and not is_path(labels):
        if lines := label_lines(labels):
            labels = inputs.add("labels.txt", lambda file: file.write_text(lines, "utf-8"))
        else:
            labels = inputs.add("labels.npy", lambda file: np.save(file, as_array(labels, "labels")))
    return {"data": data, "labels": labels, "classes": classes}, samples


def write_model(inputs: Inputs, model: Any, samples: Samples | None) -> Path:
    if not is_torch(model, "torch.nn", "Module"):
        raise InputError(
            f"model must be an ONNX file's path or a torch.nn.Module, not {type(model).__name__}"
        )
    if samples is None:
        raise InputError("to export the module, give example=, a batch of inputs as it takes them")
    from harrow._export import export  # it imports PyTorch

    return inputs.add("model.onnx", lambda file: export(model, samples, file))


def has_negative_images(samples: Samples | None) -> bool:
    arrays = samples.values() if isinstance(samples, dict) else [] if samples is None else [samples]
    return any(array.ndim == IMAGE_AXES and array.min() < 0 for array in arrays)


def conclude(outcome: Outcome, folder: Path) -> Run:
    if outcome.status == EXIT_STOPPED:
        raise MachineError(f"{folder}: the run was stopped early; carry it on with resume=True and that out=")
    if outcome.status not in (0, EXIT_GATE, EXIT_INPUT) or not outcome.stdout.strip():
        raise outcome.error()
    ended = Run(folder)
    if outcome.status == EXIT_GATE:
        raise GateError(f"the gate failed: {ended}", ended)
    if outcome.status == EXIT_INPUT:
        failed = ended.results.query("status == 'error'")["message"]
        if failed.empty:
            raise outcome.error()
        text = f"{len(failed)} of {len(ended.results)} rows failed; row {failed.index[0]}: {failed.iloc[0]}"
        if len(failed) == len(ended.results):
            raise InputError(text)
        options = read_store(folder).options
        if any(key.startswith("fail-") and options[key] not in ("false", "auto") for key in options):
            raise GateError(f"the gate failed, as {text}", ended)
        warn(text)
    if unsearched := ended.summary["statuses"].get("unsearched"):
        warn(f"the budget ended before {unsearched} rows were searched; raise it, or give spec_evaluations=")
    return ended


def run(
    model: Any = None,
    data: Any = None,
    *,
    labels: Any = None,
    specs: PathLike | Iterable[PathLike] = (),
    example: Any = None,
    ranks: int = 1,
    **flags: Any,
) -> Run:
    """Searches for counterexamples, as `harrow run` does.

    Args:
        model: an ONNX file's path, or a `torch.nn.Module`, which is left as it is.
        data: a path, samples, a pair of those and labels, a `Dataset` or a `DataLoader`. Samples are an
            array, a DataFrame, or a dict with an array for each of the model's inputs.
        labels: an array or a path, if `data` holds only the samples.
        specs: VNN-LIB files for `model`, or instance lists.
        example: a batch of the module's inputs, as a dict if it has several. It is needed with `specs`,
            or if `data` is a path.
        ranks: how many MPI ranks to start.
        flags: those of `harrow run --help`, such as `epsilon=[0.05, 0.1]` or `keep_going=True`.

    Raises:
        InputError, MachineError: the run could not be made.
        GateError: it ended, and failed `fail_below` or `fail_on_violation`.
    """
    wants_labels = not asks_for_property(flags)
    with run_folder(flags.get("out")) as inputs:
        files, samples = write_data(inputs, data, labels, flags.get("classes"), wants_labels=wants_labels)
        if has_negative_images(samples) and "range" not in flags:
            warn(
                "the images have negative values, so epsilon is in normalized units and no pixel is clipped; "
                "give images from 0 to 1 with mean= and std=, or give range="
            )
        if model is not None and not is_path(model):
            model = write_model(inputs, model, samples if example is None else as_samples(example, "example"))
        operands = [specs] if isinstance(specs, str) or not isinstance(specs, Iterable) else list(specs)
        if operands and model is not None:
            operands.insert(0, model)
        else:
            files["model"] = model
        settled = flags | files | {"out": inputs.folder, "quiet": True, "json": True}
        words = ["run", *map(operand, operands), *words_of("run", settled)]
        try:
            with progress(quiet=bool(flags.get("quiet"))) as update:
                outcome = call(words, ranks=ranks, show=update)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"Carry on with harrow.run(out={str(inputs.folder)!r}, resume=True)")
            raise
        return conclude(outcome, inputs.folder)
