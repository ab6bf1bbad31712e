# What the benchmarks need beside Harrow. PyTorch is the release whose LibTorch Harrow links.
name: harrow-benchmarks
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.10=cpu_mkl*
  - timm=1.0
  - transformers=5.17
  - torchvision
  - pysoundfile
  - onnx=1.21
  - onnxscript=0.5
  - onnxruntime=1.24=*cpu
  - h5py=3.16
  - matplotlib-base=3.10
  - mlxtend=0.23
  - lightgbm=4
  - onnxmltools
  - skl2onnx=1.20
  - pillow
  - scipy
  - pip
  - pip:
      - dtai-veritas==0.3.1
      - foolbox==3.3.4
      - pyautoattack==0.2.0
