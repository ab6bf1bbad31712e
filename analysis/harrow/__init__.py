"""Tests a neural network's robustness, or its VNN-LIB specs. See docs/python.md.

run = harrow.run(module, loader, epsilon=[0.02, 0.05, 0.1])
print(run.curve)
run.report()
"""

from harrow._compare import compare
from harrow._errors import InputError, MachineError
from harrow._results import GateError, Run
from harrow._search import run

__all__ = ["GateError", "InputError", "MachineError", "Run", "compare", "run"]
