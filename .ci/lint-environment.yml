# The linters that scripts/lint runs. They are kept apart so that users need not install them.
name: harrow-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.1
  - clang-22=22.1
  - ruff=0.16
  - mypy=1.20
  - shellcheck=0.11
