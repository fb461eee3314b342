<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.fewbits</groupId>
    <artifactId>fewbits-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>fewbits-crosscheck</artifactId>
  <name>fewbits crosscheck</name>
  <description>Holding a backend or a kernel's output against the emulation</description>

  <dependencies>
    <dependency>
      <groupId>dev.fewbits</groupId>
      <artifactId>fewbits-sqnr</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.fewbits</groupId>
      <artifactId>fewbits-checkpoints</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.fewbits</groupId>
      <artifactId>fewbits-testkit</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
