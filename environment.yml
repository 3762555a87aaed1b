# The toolchain and libraries. ./dev installs them, and again whenever this file changes.
name: erne
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cmake=4
  - ninja=1.13
  - ccache=4
  - mold=2
  # Libraries
  - libarrow=25.0
  - libparquet=25.0
  - aws-sdk-cpp=1.11
  - orc=2.3
  - libarchive=3.8=lgpl*
  - libiconv=1
  - zlib=1
  - zstd=1.5
  - pcre2=10.47
  - libpq=18
  - mariadb-connector-c=3.4
  - librdkafka=2.14
  - rocksdb=11.8=*default
  - cpp-httplib=0.43
  - libcurl=8
  - openssl=3
  - nlohmann_json=3.12
  - yaml-cpp=0.8
  - re2=2025.11
  - libabseil
  - libutf8proc=2
  - fast_float=8.1
  - cli11=2.7
  - fmt=12
  - xxhash=0.8
  # Tests, linters and the benchmark's peer
  - gtest=1.18
  - simdjson=4.6  # what the fuzzer holds the JSON decoder against
  - python=3.12
  - pytest=9
  - pytest-xdist=3
  - boto3=1
  - pyyaml=6
  - curl=8
  - prometheus_client=0.26
  - openapi-spec-validator=0.8
  - python-confluent-kafka
  - pyarrow-core=25.0
  - duckdb-cli=1.5.1
  - clang-tools=22.1
  - clang-22=22.1  # builds the fuzzers, and has the headers that clang-tidy needs
  - ruff=0.16
  - mypy=1.20
  - shellcheck=0.11
  - actionlint=1.7
  - jsonschema-with-format-nongpl=4
  - pip
  - pip:
      - openlineage-python==1.52.0  # the official client, which reads back each lineage event
