# The servers that tests and the crash campaign start. They have an environment of their own, since their libraries differ.
name: erne-servers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - mailpit
  - minio-server
  - postgresql=18
  - mysql-server
  - mysql-client
  # For the Kafka broker, which comes from its Maven artifacts
  - openjdk=21
  - maven
  # Shells, for the tests of completion
  - fish
  - zsh
