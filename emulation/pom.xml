<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.fewbits</groupId>
    <artifactId>fewbits-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>fewbits-emulation</artifactId>
  <name>fewbits emulation</name>
  <description>Tensors, quantization schemes and the pure-Java backend</description>

  <dependencies>
    <dependency>
      <groupId>dev.fewbits</groupId>
      <artifactId>fewbits-formats</artifactId>
      <version>${project.version}</version>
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
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <executions>
          <execution>
            <id>vectors-128</id>
            <goals>
              <goal>test</goal>
            </goals>
            <configuration>
              <skip>${test.skipSlow}</skip>
              <argLine>${test.jvmArgs} -XX:MaxVectorSize=16 -Dfewbits.test.vectorBits=128</argLine>
              <groups>widths</groups>
              <excludedGroups>exhaustive,small-heap,no-vector-module</excludedGroups>
              <reportNameSuffix>vectors-128</reportNameSuffix>
            </configuration>
          </execution>
          <execution>
            <id>vectors-256</id>
            <goals>
              <goal>test</goal>
            </goals>
            <configuration>
              <skip>${test.skipSlow}</skip>
              <argLine>${test.jvmArgs} -XX:MaxVectorSize=32 -Dfewbits.test.vectorBits=256</argLine>
              <groups>widths</groups>
              <excludedGroups>exhaustive,small-heap,no-vector-module</excludedGroups>
              <reportNameSuffix>vectors-256</reportNameSuffix>
            </configuration>
          </execution>
          <execution>
            <id>vectors-512</id>
            <goals>
              <goal>test</goal>
            </goals>
            <configuration>
              <skip>${test.skipSlow}</skip>
              <!-- Without AVX-512, the Vector API runs these lane by lane. -->
              <argLine>${test.jvmArgs} -Dfewbits.test.vectorBits=512</argLine>
              <groups>widths</groups>
              <excludedGroups>exhaustive,small-heap,no-vector-module</excludedGroups>
              <reportNameSuffix>vectors-512</reportNameSuffix>
            </configuration>
          </execution>
          <execution>
            <id>allocation</id>
            <goals>
              <goal>test</goal>
            </goals>
            <configuration>
              <skip>${test.skipSlow}</skip>
              <!-- Compiling in the foreground gives the same code in every run. -->
              <argLine>${test.jvmArgs} -Xbatch</argLine>
              <groups>allocation</groups>
              <excludedGroups>exhaustive</excludedGroups>
            </configuration>
          </execution>
          <execution>
            <id>no-vector-module</id>
            <goals>
              <goal>test</goal>
            </goals>
            <configuration>
              <argLine>--enable-native-access=ALL-UNNAMED</argLine>
              <groups>no-vector-module</groups>
              <excludedGroups>exhaustive</excludedGroups>
              <reportNameSuffix>no-vector-module</reportNameSuffix>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <!-- Mutation testing of the scalar twins with PIT: see docs/reference/limits.md. -->
      <id>mutation</id>
      <properties>
        <targetClasses>*.gemm.Definition,*.gemm.ChipSteps,*.gemm.ExactSum,*.gemm.ScalarGemm,*.rule.ResolvedScheme,*.rule.ElementRule,*.cpu.ScaleSolver,*.cpu.TileKernels</targetClasses>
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
              <!-- Without the vector module, these hold the twins against oracles and recordings. -->
              <targetTests>dev.fewbits.gemm.*,*.PeerSchemesTest,*.ReadPresetsTest,*.KnownFaultsTest,*.TensorDivisorTest,*.EdgesTest</targetTests>
              <excludedGroups>exhaustive</excludedGroups>
              <!-- Only the vector kernels call these. -->
              <excludedMethods>isStepwise,isOrdinary,lowestOrdinary,highestOrdinary,narrowest</excludedMethods>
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
