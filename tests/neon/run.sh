#!/usr/bin/env bash
# Cross-compiles the CPU engine and VPBoost for 64-bit Arm, and runs their tests on the NEON kernels under QEMU.
# It needs Debian 12 with g++-aarch64-linux-gnu and qemu-user, and unpacks Debian's Arm libraries under build/neon.
# usage: ./dev exec tests/neon/run.sh [options of pytest]
set -euo pipefail
cd "$(dirname "$0")/../.."
build=$PWD/build/neon
sysroot=$build/sysroot

if [[ ! -d $sysroot ]]; then
  mkdir -p "$build"/apt/{lists,archives}/partial
  touch "$build/apt/status"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
    -o Dir::State="$build/apt" -o Dir::State::status="$build/apt/status" -o Dir::Cache="$build/apt")
  "${apt[@]}" update
  "${apt[@]}" install --yes --download-only --no-install-recommends \
    libhdf5-dev liblzf-dev libhwy-dev libfmt-dev libboost-dev nlohmann-json3-dev libgtest-dev libgmock-dev
  for package in "$build"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$sysroot.new"; done
  mv "$sysroot.new" "$sysroot"
fi

env -u CXXFLAGS -u LDFLAGS cmake -S tests/neon -B "$build" -G Ninja -D CMAKE_SYSTEM_NAME=Linux \
  -D CMAKE_SYSTEM_PROCESSOR=aarch64 -D CMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -D ARM_ROOT="$sysroot"
cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

# An Arm server's core. Asking for NEON by name makes it an error if the scalar kernels are all there is.
export QEMU_CPU=neoverse-n1 QEMU_LD_PREFIX=$sysroot QRACE_VECTORS=neon
qemu-aarch64 "$build/kernel_tests" --gtest_brief=1 --gtest_filter='-*LibTorch*'

mkdir -p "$build/bin"
printf '#!/usr/bin/env bash\nexec qemu-aarch64 %q "$@"\n' "$build/network_probe" >"$build/bin/network_probe"
chmod +x "$build/bin/network_probe"
PATH=$build/bin:$PATH pytest -q tests/e2e/test_networks.py -k '[cpu' "$@"
