package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/internal/fault"
	"github.com/study-tool/study/internal/node"
	"github.com/study-tool/study/internal/text"
)

func init() { register(logsCommand) }

func logsCommand() *cli.Command {
	return &cli.Command{
		Name:      "logs",
		Usage:     "print the log of a step's latest attempt",
		ArgsUsage: "BUNDLE STEP",
		Description: `A server has a log for each time that it was started.

   study logs runs/quickstart model --attempt 2`,
		Flags:  []cli.Flag{attemptFlag()},
		Action: action(printLog),
	}
}

func printLog(c *cli.Context, args []string) error {
	b, err := openBundle(c, args[0])
	if err != nil {
		return err
	}
	defer b.close()
	id := args[1]
	a, err := b.attempt(c, id)
	if err != nil {
		return err
	}
	if a == nil {
		if a = b.Last(id); a == nil {
			return b.missing(id)
		}
	}
	// It is read from the folder, not through the ledger, to show a running step's.
	f, err := os.OpenInRoot(b.Dir, filepath.Join(a.Path(), node.LogFile))
	if err != nil {
		missing := fault.New(fault.Failed, "%s has no log", a.Name())
		if server := a.Start.Server; server != nil {
			return missing.WithHint("its server's: study logs %s %s --attempt %d", quote(args[0]), server.Step, server.Attempt)
		}
		return missing
	}
	defer f.Close()
	log, err := io.ReadAll(io.LimitReader(f, attest.MaxLogBytes))
	if err == nil {
		_, err = fmt.Print(text.CleanLines(string(log)))
	}
	return err
}
