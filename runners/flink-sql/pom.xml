<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>org.erne</groupId>
    <artifactId>runners</artifactId>
    <version>1</version>
  </parent>
  <artifactId>erne-flink-sql</artifactId>
  <properties>
    <erne.main>org.erne.flinksql.Main</erne.main>
  </properties>
  <dependencies>
    <!-- The oldest that it runs on. It uses only what 2.x still has. -->
    <dependency>
      <groupId>org.apache.flink</groupId>
      <artifactId>flink-table-api-java-bridge</artifactId>
      <version>1.20.0</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>
  <build>
    <plugins>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
