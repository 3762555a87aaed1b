<?xml version="1.0" encoding="UTF-8"?>
<!-- OpenLineage's listeners, which tests give to Spark and Flink. Each jar has all that it needs. ./dev fetches them. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>erne</groupId>
  <artifactId>test-listeners</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>io.openlineage</groupId>
      <artifactId>openlineage-spark_2.13</artifactId>
      <version>1.53.0</version>
    </dependency>
    <dependency>
      <groupId>io.openlineage</groupId>
      <artifactId>openlineage-flink</artifactId>
      <version>1.53.0</version>
    </dependency>
  </dependencies>
</project>
