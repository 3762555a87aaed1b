name: erne-flink-2
channels:
  - conda-forge
  - nodefaults
dependencies:
  - apache-flink=2.1.0
  - apache-flink-libraries=2.1.0
