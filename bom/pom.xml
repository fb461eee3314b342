<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <!-- No parent: whoever imports this must not get the versions of our own test libraries. -->
  <groupId>dev.fewbits</groupId>
  <artifactId>fewbits-bom</artifactId>
  <version>0.1.0-SNAPSHOT</version>
  <packaging>pom</packaging>

  <name>fewbits BOM</name>
  <description>One version for all fewbits libraries</description>
  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0</url>
    </license>
  </licenses>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.fewbits</groupId>
        <artifactId>fewbits-formats</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.fewbits</groupId>
        <artifactId>fewbits-emulation</artifactId>
        <version>${project.version}</version>
      </dependency>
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
        <groupId>dev.fewbits</groupId>
        <artifactId>fewbits-models</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.fewbits</groupId>
        <artifactId>fewbits-crosscheck</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.fewbits</groupId>
        <artifactId>fewbits-device-hip</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.fewbits</groupId>
        <artifactId>fewbits-testkit</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.fewbits</groupId>
        <artifactId>fewbits-nd4j</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <!-- So that the formatter's goals can be run on all modules at once. -->
          <groupId>com.diffplug.spotless</groupId>
          <artifactId>spotless-maven-plugin</artifactId>
          <version>3.11.0</version>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
