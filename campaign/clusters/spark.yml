name: erne-spark
channels:
  - conda-forge
  - nodefaults
dependencies:
  - pyspark=4.1
