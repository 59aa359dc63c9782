package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/study-tool/study/internal/resolve"
)

func init() { register(cleanCommand) }

func cleanCommand() *cli.Command {
	return &cli.Command{
		Name:  "clean",
		Usage: "remove cached images and downloads; never a bundle or a key",
		Description: `What a running study holds is kept.

   study clean --unused 720h --dry-run`,
		Flags: []cli.Flag{
			&cli.DurationFlag{Name: "unused", Usage: "keep what a run has used within `DURATION`"},
			&cli.BoolFlag{Name: "dry-run", Usage: "list what would be removed"},
			jsonFlag(),
		},
		Action: action(cleanCache),
	}
}

func cleanCache(c *cli.Context, _ []string) error {
	removed, err := resolve.Clean(resolve.CleanOptions{Unused: c.Duration("unused"), DryRun: c.Bool("dry-run")})
	if c.Bool("json") {
		return errors.Join(err, printJSON(append([]resolve.Removed{}, removed...)))
	}
	var rows [][]string
	var total int64
	for _, r := range removed {
		rows, total = append(rows, []string{r.Kind, fmt.Sprintf("%d MiB", r.Bytes>>20), r.Path}), total+r.Bytes
	}
	err = errors.Join(err, printTable(rows))
	verb := "removed"
	if c.Bool("dry-run") {
		verb = "would remove"
	}
	fmt.Printf("%s %d entries, %d MiB\n", verb, len(removed), total>>20)
	return err
}
