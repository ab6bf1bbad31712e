# The conda package of the CPU build; docs/building.md says how to build it. A test holds its versions to
# those of environment.yml.
package:
  name: harrow
  version: 0.1.0

source:
  path: ..

build:
  number: 0
  script:
    - cmake -S . -B build/package -G Ninja ${CMAKE_ARGS} -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH="$PREFIX"
      -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_INSTALL_LIBDIR=lib -DPython3_EXECUTABLE="$PYTHON"
      -DHARROW_PYTHON=python3 -DHARROW_TESTS=OFF
    - cmake --build build/package -j "$CPU_COUNT"
    - cmake --install build/package
    - '"$PYTHON" -m pip install --no-deps --no-build-isolation ./analysis'

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake 4.4.*
    - ninja 1.13.*
    - libprotobuf 6.33.5.*
  host:
    - libtorch 2.10.0.* cpu_mkl*
    - onnxruntime-cpp 1.24.2.* *cpu
    - libprotobuf 6.33.5.*
    - libabseil
    - libhwy 1.4.*
    - onednn 3.13.* threadpool*
    - openmpi 5.0.*
    - hdf5 2.2.* nompi*
    - highfive 3.3.*
    - libboost-devel 1.91.*
    - fmt 12.1.*
    - nlohmann_json 3.12.*
    - xxhash 0.8.*
    - zlib 1.3.*
    - libpng 1.6.*
    - libjpeg-turbo 3.2.*
    - libtiff 4.7.*
    - libwebp-base 1.6.*
    - giflib 5.2.*
    - libdeflate 1.25.*
    - libzip 1.12.*
    - libsndfile 1.2.*
    - libiconv 1.18.*
    - python 3.12.*
    - onnx 1.21.*
    - pip
    - setuptools
  run:
    - libtorch 2.10.0.* cpu_mkl*
    - onnxruntime-cpp 1.24.2.* *cpu
    - python
    - h5py
    - jinja2
    - matplotlib-base
    - numpy
    - pandas
    - pillow
    - scipy
    - tokenizers
    - tqdm

tests:
  - script:
      - harrow run --job "$PREFIX/share/harrow/jobs/quickstart.ini" --out quickstart
      - harrow replay quickstart
      - harrow report quickstart
      - python -c "from harrow_analysis.store import read_store; assert len(read_store('quickstart').findings)"

about:
  summary: Finds inputs that break a neural network's specification
  license: MIT
  license_file: LICENSE
