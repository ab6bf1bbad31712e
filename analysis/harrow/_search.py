"""`harrow.run`: from a user's objects to files, through the program, to a Run."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from harrow_analysis.store import read_store

from harrow._errors import InputError, MachineError, warn
from harrow._flags import PathLike, operand, words_of
from harrow._inputs import run_folder
from harrow._objects import write_inputs
from harrow._program import EXIT_GATE, EXIT_INPUT, EXIT_STOPPED, Outcome, call
from harrow._progress import progress
from harrow._results import GateError, Run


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
    margin: Callable[[Any, Any], Any] | None = None,
    ranks: int = 1,
    **flags: Any,
) -> Run:
    """Searches for counterexamples, as `harrow run` does.

    Args:
        model: an ONNX file's path, or a `torch.nn.Module`, which is left as it is.
        data: a path, samples, a pair of those and labels, a `Dataset` or a `DataLoader`. Samples are an
            array, a DataFrame, or a dict with an array for each of the model's inputs. A `Normalize` at
            the end of a data set's transforms counts as a part of the model. With `edits`, samples are
            texts, and `tokenizer` may be one of Hugging Face's.
        labels: an array or a path, if `data` holds only the samples.
        specs: VNN-LIB files for `model`, or instance lists.
        example: a batch of the module's inputs, as a dict if it has several. It is needed with `specs`,
            or if `data` is a path.
        margin: `f(outputs, target)`, which gives a number for each sample of a batch. A row is broken where
            that is 0 or more. `target` has the labels, or without any, the outputs for the unchanged sample.
        ranks: how many MPI ranks to start.
        flags: those of `harrow run --help`, such as `epsilon=[0.05, 0.1]` or `keep_going=True`.

    Raises:
        InputError, MachineError: the run could not be made.
        GateError: it ended, and failed `fail_below` or `fail_on_violation`.
    """
    quiet = bool(flags.get("quiet"))
    with run_folder(flags.get("out")) as inputs:
        settled = flags | write_inputs(inputs, model, data, labels, example, margin, flags)
        operands = [specs] if isinstance(specs, str) or not isinstance(specs, Iterable) else list(specs)
        if operands and model is not None:
            operands.insert(0, settled.pop("model"))
        settled |= {"out": inputs.folder, "quiet": True, "json": True}
        words = ["run", *map(operand, operands), *words_of("run", settled)]
        try:
            with progress(quiet=quiet) as update:
                outcome = call(words, ranks=ranks, quiet=quiet, show=update)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"Carry on with harrow.run(out={str(inputs.folder)!r}, resume=True)")
            raise
        return conclude(outcome, inputs.folder)
