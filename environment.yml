# What ./dev installs into .env: the compiler, the libraries, and the tests' and linters' tools.
name: qrace
channels: [conda-forge, nodefaults]
dependencies:
  - gxx=15
  - sysroot_linux-64=2.28  # The glibc of RHEL 8, so that a build runs on older nodes too.
  - cmake>=3.25
  - ninja
  - openmpi=5.0
  - hdf5=2.2=nompi*
  - libtorch=2.14=cpu*
  - libboost-devel=1.91
  - libhwy=1.4
  - tomlplusplus=3
  - nlohmann_json=3.12
  - fmt=12
  - gtest=1.17
  - gmock=1.17
  - benchmark=1.9
  - python=3.13
  - pytorch=2.14=cpu*
  - pytest=9
  - pytest-xdist=3
  - h5py=3
  - psutil=7
  - numpy=2
  - pandas=3
  - scipy=1
  - clang=22.1.0
  - clang-format=22
  - clang-tools=22
  - shellcheck=0.11
  - ruff=0.16
  - mypy=1.20
