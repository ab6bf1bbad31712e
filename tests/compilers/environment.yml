# The compilers, for their adapters. Each is its makers' own package, or conda-forge's.
# Inductor takes the g++ of Harrow's own environment.
name: harrow-compilers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pytorch-cpu=2.14
  - pip
  - pip:
      - onnx==1.*
      - iree-base-compiler==3.14.*
      - iree-base-runtime==3.14.*
      - apache-tvm==0.27.*
