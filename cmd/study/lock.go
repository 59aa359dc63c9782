package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"
)

func init() { register(lockCommand) }

func lockCommand() *cli.Command {
	return &cli.Command{
		Name:      "lock",
		Usage:     "pin a study's tags, revisions and downloads in study.lock",
		ArgsUsage: "FILE",
		Description: `It adds what is missing and changes no pin; delete a line to pin that name anew.

   study lock study.jsonnet && study run study.jsonnet --locked`,
		Flags:  append(studyFlags(), jsonFlag()),
		Action: action(lockStudy),
	}
}

func lockStudy(c *cli.Context, args []string) error {
	sink := newProgress()
	defer sink.Close()
	study, inputs, err := loadStudy(c, args[0], false, sink)
	if err != nil {
		return err
	}
	defer inputs.Close()
	sink.Close()
	if c.Bool("json") {
		_, err = os.Stdout.Write(inputs.Lock())
		return err
	}
	fmt.Println("every name is pinned for", filepath.Base(study.File))
	return nil
}
