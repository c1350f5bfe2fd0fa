# The conda package. From the root of a checkout: rattler-build build --recipe packaging/recipe.yaml -c conda-forge
package:
  name: qrace
  version: 0.2.0

source:
  path: ..

build:
  number: 0
  script:
    - cmake -S . -B build -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=$PREFIX -DCMAKE_PREFIX_PATH=$PREFIX
      -DCMAKE_CXX_FLAGS_RELEASE=-O2 -DBUILD_TESTING=OFF -DPython3_EXECUTABLE=$PYTHON
    - cmake --build build --parallel $CPU_COUNT
    - cmake --install build

requirements:
  build:
    - gxx_linux-64 15.*
    - cmake >=3.25
    - ninja
  host:
    - openmpi 5.0.*
    - hdf5 2.2.* nompi*
    - libtorch 2.14.* cpu*
    - libboost-devel 1.91.*
    - libhwy 1.4.*
    - tomlplusplus 3.*
    - nlohmann_json 3.12.*
    - fmt 12.*
    - libonnx 1.*
    - libprotobuf
    - liblzf 3.6.*
    - python 3.13.*
  run:
    - python 3.13.*
    - cuda-nvrtc 12.9.*
    - cloudpickle >=3
    - h5py >=3.5
    - numpy >=1.24
    - pandas >=2

tests:
  - script:
      - qrace --version
      - qrace run $PREFIX/share/qrace/examples/quickstart.toml --max-runs 10
      - python -c "import qrace; assert qrace.race(lambda seed, x:x + seed / 2**31, dict(x=[0, 9])).winner['x'] == 0"

about:
  summary: Races candidate models and certifies the one to trust
  license: MIT
  license_file: LICENSE
