package dev.fewbits.cli.commands;

import dev.fewbits.cli.terminal.Json;
import dev.fewbits.cli.terminal.Report;
import dev.fewbits.cli.terminal.Status;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "completion", description = "Print tab completion for bash and zsh: eval \"$(fewbits completion)\"")
final class CompletionCommand implements Subcommand {
    @Mixin
    Report report;

    @Override
    public int run() {
        String script = AutoComplete.bash("fewbits", Commands.parserFor());
        report.print(() -> Json.object("script", script), () -> script.lines().forEach(report::line));
        return Status.DONE;
    }
}
