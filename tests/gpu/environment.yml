# What a bare GPU machine's Python has, but for the CPU. tests/gpu/rehearse installs it.
name: harrow-rehearsal
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.10.0=cpu_mkl*
  - numpy=2.5
  - onnx=1.21
  - onnxruntime=1.24.2=*cpu
  - h5py=3.16
