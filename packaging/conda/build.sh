#!/usr/bin/env bash
set -euo pipefail
: "${PREFIX:?this is for ./dev conda to run}"

npm --prefix console ci --ignore-scripts --no-audit --no-fund
npm --prefix console run build

source scripts/toolchain.sh
maven_of "$BUILD_PREFIX" --file runners/pom.xml package

# The preset has the flags that the benchmarks were run with.
cmake --preset release -B build/conda -DERNE_TESTS=OFF -DCMAKE_CXX_COMPILER_LAUNCHER= \
  "-DCMAKE_PREFIX_PATH=$PREFIX" "-DCMAKE_INSTALL_PREFIX=$PREFIX" -DCMAKE_CXX_FLAGS=
cmake --build build/conda --parallel "$CPU_COUNT" --target erne erne_host
python scripts/runner_jars.py build/conda "$PREFIX"
cmake --install build/conda --strip

# The jars hold copies of the libraries.
python scripts/licences.py build/conda "$PREFIX" build/conda/licences
