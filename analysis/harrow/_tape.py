"""Records what a module does in one pass, so that an earlier export of the same can be known again."""

import hashlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

import torch


def state_of(module: Any) -> dict[str, Any]:
    """Its parameters and buffers, each under all its names."""
    state = dict(module.named_parameters(remove_duplicate=False))
    return state | dict(module.named_buffers(remove_duplicate=False))


def bytes_of(tensor: Any) -> bytes:
    return bytes(tensor.detach().contiguous().view(-1).view(torch.uint8).numpy())


class Tape:
    """Tensors go by their numbers, in the order of their appearance."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        self.numbers: dict[int, int] = {}
        self.kept: list[Any] = []  # so that no id comes twice
        # What Python does with a tensor's values is not recorded, and may differ for another input.
        self.reads_values = False

    def note(self, *things: object) -> None:
        self.hash.update(repr(things).encode())

    def described(self, value: Any, *, is_known: bool) -> object:
        """A new tensor comes with its values, unless it is known where they come from."""
        if isinstance(value, Mapping):
            return {key: self.described(part, is_known=is_known) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return [self.described(part, is_known=is_known) for part in value]
        if not isinstance(value, torch.Tensor):
            return value
        if id(value) in self.numbers:
            return ("tensor", self.numbers[id(value)])
        self.numbers[id(value)] = len(self.kept)
        self.kept.append(value)
        return ("new", value.dtype, value.shape, None if is_known else bytes_of(value))


class Kernels(TorchDispatchMode):  # type: ignore[misc]
    """Notes each operator with its arguments, also inside TorchScript."""

    def __init__(self, tape: Tape) -> None:
        super().__init__()
        self.tape = tape

    def __torch_dispatch__(
        self, operator: Any, _types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        arguments = self.tape.described((args, kwargs), is_known=False)
        self.tape.reads_values |= torch.Tag.data_dependent_output in operator.tags
        result = operator(*args, **kwargs or {})
        self.tape.note(operator.name(), arguments, self.tape.described(result, is_known=True))
        return result


class Calls(TorchFunctionMode):  # type: ignore[misc]
    """Notes each function by name, since `numpy` and its like read values without an operator."""

    def __init__(self, tape: Tape) -> None:
        super().__init__()
        self.tape = tape

    def __torch_function__(
        self, function: Callable[..., Any], _types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        self.tape.note(name := getattr(function, "__name__", None))
        self.tape.reads_values |= name == "tolist"
        return function(*args, **kwargs or {})


def structure_of(module: Any, inputs: tuple[Any, ...]) -> bytes | None:
    """A hash of all that the module does to inputs of this shape, but for the values of its parameters and
    buffers. It is from a real pass, so it sees hooks, attributes, globals and replaced methods. None if the
    pass does not tell all."""
    tape = Tape()
    try:
        tape.note([(name, type(part).__qualname__) for name, part in module.named_modules()])
        tape.note(list(inspect.signature(module.forward).parameters))
        tape.note(tape.described((state_of(module), inputs), is_known=True))
        with torch.no_grad(), Kernels(tape), Calls(tape):
            outputs = module(*inputs)
        tape.note(tape.described(outputs, is_known=False))
    except Exception:  # the export will say what is wrong, if anything is
        return None
    return None if tape.reads_values else tape.hash.digest()
