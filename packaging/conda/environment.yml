# What builds the conda package.
name: erne-conda
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rattler-build
