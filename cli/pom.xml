<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.fewbits</groupId>
    <artifactId>fewbits-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>fewbits-cli</artifactId>
  <name>fewbits cli</name>
  <description>The fewbits command line</description>

  <properties>
    <fewbits.noApi>true</fewbits.noApi>
    <test.skipSmallHeap>${test.skipSlow}</test.skipSmallHeap>
  </properties>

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
      <groupId>info.picocli</groupId>
      <artifactId>picocli</artifactId>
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

  <build>
    <finalName>fewbits</finalName>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <archive>
            <manifest>
              <mainClass>dev.fewbits.cli.Main</mainClass>
              <addClasspath>true</addClasspath>
              <classpathPrefix>lib/</classpathPrefix>
            </manifest>
            <manifestEntries>
              <Enable-Native-Access>ALL-UNNAMED</Enable-Native-Access>
              <Add-Exports>java.base/jdk.internal.module java.base/jdk.internal.misc</Add-Exports>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <phase>prepare-package</phase>
            <goals>
              <goal>copy-dependencies</goal>
            </goals>
            <configuration>
              <includeScope>runtime</includeScope>
              <outputDirectory>${project.build.directory}/lib</outputDirectory>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>release</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-assembly-plugin</artifactId>
            <version>3.7.1</version>
            <executions>
              <execution>
                <phase>package</phase>
                <goals>
                  <goal>single</goal>
                </goals>
                <configuration>
                  <finalName>fewbits-${project.version}</finalName>
                  <appendAssemblyId>false</appendAssemblyId>
                  <descriptors>
                    <descriptor>src/dist/archive.xml</descriptor>
                  </descriptors>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
