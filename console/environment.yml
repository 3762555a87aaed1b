# What builds the console and drives its tests.
name: erne-console
channels:
  - conda-forge
  - nodefaults
dependencies:
  - nodejs=24
