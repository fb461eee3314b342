<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.fewbits</groupId>
    <artifactId>fewbits-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>fewbits-benchmarks</artifactId>
  <name>fewbits benchmarks</name>
  <description>JMH benchmarks, and their comparison with peers</description>

  <properties>
    <fewbits.noApi>true</fewbits.noApi>
    <maven.install.skip>true</maven.install.skip>
    <jmh.version>1.37</jmh.version>
    <!-- JMH's generator is found on the class path. The lint profile names its own processors, and so skips it. -->
    <maven.compiler.proc>full</maven.compiler.proc>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.fewbits</groupId>
      <artifactId>fewbits-nd4j</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.fewbits</groupId>
      <artifactId>fewbits-device-hip</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.fewbits</groupId>
      <artifactId>fewbits-crosscheck</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
    </dependency>
    <dependency>
      <groupId>org.openjdk.jmh</groupId>
      <artifactId>jmh-core</artifactId>
      <version>${jmh.version}</version>
    </dependency>
    <dependency>
      <groupId>org.openjdk.jmh</groupId>
      <artifactId>jmh-generator-annprocess</artifactId>
      <version>${jmh.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.nd4j</groupId>
      <artifactId>nd4j-native</artifactId>
      <version>${nd4j.version}</version>
    </dependency>
    <dependency>
      <groupId>org.nd4j</groupId>
      <artifactId>nd4j-native</artifactId>
      <version>${nd4j.version}</version>
      <classifier>${nd4j.platform}</classifier>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <compilerArgs combine.children="append">
            <arg>--add-modules=jdk.incubator.vector</arg>
          </compilerArgs>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
