@echo off
rem Runs the fewbits command line.
rem   FEWBITS_JAVA_HOME              the Java 25 to use (default: JAVA_HOME, then PATH)
rem   JAVA_OPTS, FEWBITS_JAVA_OPTS   JVM options, such as -Xmx256m; the second wins
rem   FEWBITS_CLASSPATH              jars and folders with backends of your own, separated as in java -cp
setlocal
set "java=java"
if defined JAVA_HOME set "java=%JAVA_HOME%\bin\java"
if defined FEWBITS_JAVA_HOME set "java=%FEWBITS_JAVA_HOME%\bin\java"

"%java%" --full-version 2>nul | findstr /r /c:" 2[5-9][.+-]" /c:" [3-9][0-9][.+-]" >nul
if errorlevel 1 goto no_java

set "classpath=%~dp0..\fewbits.jar"
if defined FEWBITS_CLASSPATH set "classpath=%classpath%;%FEWBITS_CLASSPATH%"
set access=--enable-native-access=ALL-UNNAMED --add-exports java.base/jdk.internal.module=ALL-UNNAMED
set tuning=
for %%c in (--help --version help cast completion inspect formats schemes devices) do if "%~1"=="%%c" set tuning=-XX:TieredStopAtLevel=1

"%java%" -Xlog:disable -Xlog:all=warning:stderr %access% %tuning% %JAVA_OPTS% %FEWBITS_JAVA_OPTS% -cp "%classpath%" dev.fewbits.cli.Main %*
exit /b %errorlevel%

:no_java
echo fewbits: no Java 25 or newer was found; install one from https://adoptium.net and set FEWBITS_JAVA_HOME to its folder 1>&2
exit /b 3
