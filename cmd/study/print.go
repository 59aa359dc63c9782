package main

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/study-tool/study/internal/progress"
	"github.com/study-tool/study/internal/text"
)

func jsonFlag() cli.Flag { return &cli.BoolFlag{Name: "json", Usage: "print the result as JSON"} }

func printJSON[T any](value T) error {
	enc := json.NewEncoder(os.Stdout)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(value)
}

// printTable aligns rows, whose cells may hold anyone's text.
func printTable(rows [][]string) error {
	_, err := fmt.Print(text.Table(rows))
	return err
}

// quote writes a word as a shell must be given it.
func quote(word string) string {
	if plain, _ := regexp.MatchString(`^[\w@%+=:,./-]+$`, word); plain {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// newProgress returns the display of a command's progress, which must be closed.
func newProgress() progress.Sink { return progress.Plain(os.Stderr) }
