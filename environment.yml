# Everything needed to build, run and test Harrow on CPUs. The scripts install it; see docs/building.md.
name: harrow
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx=15.3
  # The oldest C library that a bundle must run with: that of RHEL 8.
  - sysroot_linux-64=2.28
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - patchelf
  # Libraries
  - libtorch=2.10.0=cpu_mkl*
  - onnxruntime-cpp=1.24.2=*cpu
  - libprotobuf=6.33.5
  - libhwy=1.4
  - onednn=3.13=threadpool*
  - openmpi=5.0
  - hdf5=2.2=nompi*
  - highfive=3.3
  - libboost-devel=1.91
  - fmt=12.1
  - nlohmann_json=3.12
  - xxhash=0.8
  - zlib=1.3
  - libdeflate=1.25
  - libpng=1.6
  - libjpeg-turbo=3.2
  - libtiff=4.7
  - libwebp-base=1.6
  - giflib=5.2
  - libzip=1.12
  - libiconv=1.18
  - libsndfile=1.2
  # Python. The onnx package also provides onnx-ml.proto, which the build compiles.
  - python=3.12
  - numpy=2.5
  - onnx=1.21
  - onnxruntime=1.24.2=*cpu
  - h5py=3.16
  - scikit-learn=1.9
  - skl2onnx=1.20
  - tokenizers=0.23
  # Tests
  - gtest=1.17
  - pytest=9.1
  # analysis/
  - jinja2=3.1
  - pillow
  - pandas=3.0
  - scipy=1.18
  - matplotlib-base=3.11
  - tqdm=4
