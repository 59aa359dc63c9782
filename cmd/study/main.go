// Command study makes claims about language models checkable.
//
// Each command is one file here: flags in, a library call, print.
package main

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/study-tool/study/internal/base/build"
	_ "github.com/study-tool/study/internal/base/headroom"
	"github.com/study-tool/study/internal/run/executors/kubernetes/agent"
	"github.com/study-tool/study/internal/run/worker"
	"github.com/study-tool/study/internal/ui/progress"
	_ "github.com/study-tool/study/steps/builtin"
)

// commands holds every command. Each file registers its own, so they are in the
// order of the files' names.
var commands []func() *cli.Command

func register(command func() *cli.Command) { commands = append(commands, command) }

func main() {
	worker.Init()
	agent.Init()
	os.Exit(run(os.Args))
}

func run(args []string) (status int) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	// After one signal the next ends study at once; its containers follow it.
	context.AfterFunc(ctx, func() {
		progress.Interrupt("stopping, and signing what was done; a second Ctrl-C quits at once")
		stop()
	})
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

   study bench localhost:8000   # measure a server that is running
   study init first             # write a study to start from
   study run first              # run it, or resume it
   study verify runs/first      # check what it left

Exit status: 0 good; 1 a step, check or verification failed; 2 invalid input;
3 resume refused; 4 this machine cannot do it; 130 interrupted.`,
		Action:                    unknownCommand,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              usageError,
	}
	for _, newCommand := range commands {
		command := newCommand()
		command.OnUsageError = usageError
		command.HideHelpCommand = true
		command.UsageText = strings.TrimSpace("study " + command.Name + " [flags] " + command.ArgsUsage)
		for _, flag := range command.Flags {
			if f, ok := flag.(*cli.BoolFlag); ok {
				f.DisableDefaultText = true
			}
		}
		app.Commands = append(app.Commands, command)
	}
	return app
}
