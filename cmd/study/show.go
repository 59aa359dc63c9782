package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"github.com/study-tool/study/internal/text"
	"github.com/study-tool/study/steps"
)

func init() { register(showCommand) }

func showCommand() *cli.Command {
	return &cli.Command{
		Name:        "show",
		Usage:       "print a step's result, which is JSON",
		ArgsUsage:   "BUNDLE STEP",
		Description: "   study show runs/quickstart analysis | jq .effect",
		Flags:       []cli.Flag{attemptFlag(), jsonFlag()},
		Action:      action(showResult),
	}
}

func showResult(c *cli.Context, args []string) error {
	b, err := openBundle(c, args[0])
	if err != nil {
		return err
	}
	defer b.close()
	id := args[1]
	a, err := b.attempt(c, id)
	if err == nil {
		err = b.unblinded(id)
	}
	if err != nil {
		return err
	}
	if a == nil {
		if a = b.Counted(id); a == nil {
			return b.missing(id)
		}
	}
	result, err := b.Read(a.Path() + "/" + steps.ResultFile)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(text.CleanJSON(result))
	return err
}
