<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.fewbits</groupId>
    <artifactId>fewbits-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>fewbits-formats</artifactId>
  <name>fewbits formats</name>
  <description>Number formats as values: encode, decode, round</description>

  <profiles>
    <profile>
      <!-- Mutation testing with PIT: see docs/reference/limits.md. -->
      <id>mutation</id>
      <properties>
        <targetClasses>dev.fewbits.formats.*</targetClasses>
      </properties>
      <build>
        <plugins>
          <plugin>
            <groupId>org.pitest</groupId>
            <artifactId>pitest-maven</artifactId>
            <version>1.22.0</version>
            <executions>
              <execution>
                <phase>test-compile</phase>
                <goals>
                  <goal>mutationCoverage</goal>
                </goals>
              </execution>
            </executions>
            <configuration>
              <targetTests>dev.fewbits.*</targetTests>
              <excludedGroups>exhaustive</excludedGroups>
              <excludedMethods>hashCode</excludedMethods>
              <parseSurefireConfig>false</parseSurefireConfig>
              <parseSurefireArgLine>false</parseSurefireArgLine>
              <jvmArgs>-XX:+UseSerialGC,-XX:TieredStopAtLevel=1,-Xmx1g,-Djqwik.database=target/jqwik-database,-Djqwik.shrinking.default=OFF</jvmArgs>
              <timeoutConstant>10000</timeoutConstant>
              <outputFormats>HTML,CSV</outputFormats>
            </configuration>
            <dependencies>
              <dependency>
                <groupId>org.pitest</groupId>
                <artifactId>pitest-junit5-plugin</artifactId>
                <version>1.2.3</version>
              </dependency>
              <dependency>
                <groupId>org.junit.platform</groupId>
                <artifactId>junit-platform-launcher</artifactId>
                <version>1.14.5</version>
              </dependency>
            </dependencies>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
