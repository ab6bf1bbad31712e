# What tests/pytorch needs. Harrow itself does not use it.
name: harrow-pytorch-tests
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.10=cpu_mkl*
  - torchvision=0.25
  - timm=1.0
  - transformers=5.17
  - jinja2=3.1
  - onnx=1.21
  - onnxscript=0.5
  - onnxruntime=1.24=*cpu
  - h5py=3.16
  - pandas=3.0
  - tqdm=4
  - scikit-learn=1.9
  - pillow=12.3
  - pytest=9.1
