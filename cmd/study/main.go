// Command study makes claims about language models checkable.
//
// Each command is one file here: flags in, a library call, print.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/study-tool/study/internal/build"
	"github.com/study-tool/study/internal/runtimes"
	"github.com/study-tool/study/internal/worker"
)

// commands holds every command. Each file registers its own, so they are in the
// order of the files' names.
var commands []func() *cli.Command

func register(command func() *cli.Command) { commands = append(commands, command) }

func main() {
	runtimes.Init()
	if len(os.Args) == 2 && os.Args[1] == worker.Command {
		os.Exit(worker.Main(os.Stdout))
	}
	os.Exit(run(os.Args))
}

func run(args []string) (status int) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// After one signal the next ends study at once; its containers follow it.
	context.AfterFunc(ctx, stop)
	defer exitOnPanic(&status)
	app := newApp()
	return report(app.RunContext(ctx, flagsFirst(app, args)))
}

func newApp() *cli.App {
	app := &cli.App{
		Name:    "study",
		Usage:   "run LLM benchmarks that strangers can check",
		Version: build.Version(),
		Description: `A Jsonnet file describes a study. "study run" runs each step in a container and
signs all that happens into a bundle, which "study verify" checks and recomputes.

Exit status: 0 good; 1 a step, check or verification failed; 2 invalid input;
3 resume refused; 4 this machine cannot do it; 130 interrupted.`,
		Action:                    unknownCommand,
		EnableBashCompletion:      true,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              usageError,
	}
	for _, newCommand := range commands {
		command := newCommand()
		command.OnUsageError = usageError
		command.HideHelpCommand = true
		app.Commands = append(app.Commands, command)
	}
	return app
}
