# Built with `./dev conda`. The versions are those of environment.yml, as a test checks.
package:
  name: erne
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not linux64
  script:
    file: build.sh
    env:
      # Node.js has certificates of its own, which lack those that the machine's administrator has added.
      NODE_EXTRA_CA_CERTS: ${{ env.get("NODE_EXTRA_CA_CERTS", default="") }}
  dynamic_linking:
    rpaths: [lib/, lib/mariadb/]

requirements:
  build:
    - gxx_linux-64 14.*
    - sysroot_linux-64 2.28.*
    - cmake 4.*
    - ninja 1.13.*
    - mold 2.*
    - python 3.12.*
    - nodejs 24.*
    - openjdk 21.*
    - maven
  host:
    - libarrow 25.0.*
    - libparquet 25.0.*
    - aws-sdk-cpp 1.11.*
    - orc 2.3.*
    - libarchive 3.8.* lgpl*
    - libiconv 1.*
    - zlib 1.*
    - zstd 1.5.*
    - pcre2 10.47.*
    - libpq 18.*
    - mariadb-connector-c 3.4.*
    - librdkafka 2.14.*
    - rocksdb 11.8.* *default
    - cpp-httplib 0.43.*
    - libcurl 8.*
    - openssl 3.*
    - nlohmann_json 3.12.*
    - yaml-cpp 0.8.*
    - re2 2025.11.*
    - libabseil
    - libutf8proc 2.*
    - fast_float 8.1.*
    - cli11 2.7.*
    - fmt 12.*
    - xxhash 0.8.*
  run:
    - ca-certificates
    # No package above exports these two.
    - ${{ pin_compatible("mariadb-connector-c", upper_bound="x") }}
    - ${{ pin_compatible("snappy", upper_bound="x.x") }}

tests:
  - script:
      - erne run -c examples/alerts.conf
      - test -d out/metrics
      - test -z "$(ldd $PREFIX/lib/liberne.so 2>&1 | grep -E "not found|No such")"
    files:
      source:
        - examples/
  - package_contents:
      bin: [erne]
      lib: [erne]
      include: [erne/plugin.hpp]
      files:
        - lib/erne/erne-flink.jar
        - share/cmake/Erne/ErneConfig.cmake
        - share/bash-completion/completions/erne

about:
  summary: Moves event streams exactly once, and watches them with alert policies
  license: Apache-2.0
  license_file:
    - LICENSE
    - build/conda/licences/
