# The compiler that scripts/fuzz-readers needs. The libraries come from the main environment.
name: harrow-fuzzers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clangxx=22.1
  - compiler-rt=22.1
  - llvm-tools=22.1
