# The servers that tests and the crash campaign start. They have an environment of their own, since their libraries differ.
name: erne-servers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - minio-server
  - postgresql=18
  # Shells, for the tests of completion
  - fish
  - zsh
