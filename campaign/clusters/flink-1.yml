name: erne-flink-1
channels:
  - conda-forge
  - nodefaults
dependencies:
  - apache-flink=1.20.0
  - apache-flink-libraries=1.20.0
