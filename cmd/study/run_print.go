package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/opencontainers/go-digest"
	"github.com/urfave/cli/v2"

	"github.com/study-tool/study/internal/app/launch"
	"github.com/study-tool/study/internal/base/text"
	"github.com/study-tool/study/internal/bundle/history"
	reports "github.com/study-tool/study/internal/ui/report"
	"github.com/study-tool/study/internal/ui/terminal"
)

// runJSON is what `study run --json` prints.
type runJSON struct {
	OK       bool              `json:"ok"`
	Name     string            `json:"name"`
	Dir      string            `json:"dir"`
	Complete bool              `json:"complete"`
	Seal     digest.Digest     `json:"seal"`
	Head     digest.Digest     `json:"head"`
	Ran      []string          `json:"ran"`
	Reused   []string          `json:"reused"`
	Measured bool              `json:"measured"`
	Problems []history.Problem `json:"problems"`
	// Results holds each step's by its id, unless it is out of date. It is null while the study is blind.
	Results json.RawMessage `json:"results"`
}

func printRun(c *cli.Context, r *launch.Result) (err error) {
	view := r.View
	reported := noteReport(r.ReportErr)

	problems := append([]history.Problem{}, r.Problems...)
	for i, p := range problems {
		if p.BadVerdict && view.Blinded() {
			problems[i].Reason = history.Withheld
		}
	}
	if c.Bool("json") {
		out := runJSON{
			OK: len(problems) == 0, Name: view.Plan.Name, Dir: r.Dir, Complete: r.Complete, Seal: r.Seal, Head: r.Head,
			Ran: append([]string{}, r.Ran...), Reused: append([]string{}, r.Reused...), Measured: r.Measured, Problems: problems,
		}
		if !view.Blinded() {
			current := slices.DeleteFunc(slices.Clone(view.Order), func(id string) bool { return !r.Complete && view.Outdated(id) })
			out.Results, err = view.Results(current)
			if err != nil {
				return err
			}
		}
		return printJSON(out)
	}

	if c.Bool("preregister") {
		printPreregistered(r)
		return nil
	}
	if view.Blinded() {
		fmt.Println("\nThe study is blind: its figures are shown once the analysis has run.")
	} else if err := terminal.Figures(os.Stdout, view); err != nil {
		return err
	}
	fmt.Println()
	for _, p := range problems {
		fmt.Printf("FAILED  %s: %s\n", p.Step, text.Clean(p.Reason))
	}
	if !r.Measured && len(r.Reused) > 0 {
		fmt.Printf("Nothing was measured: %d finished step(s) were reused. --new measures afresh.\n", len(r.Reused))
	}
	if reported {
		fmt.Printf("Report: %s\n", quote(filepath.Join(r.Dir, reports.File)))
	}
	if !r.Complete {
		fmt.Printf("The study is not complete; `study status %s` says where it stands.\nHead so far: %s\n", quote(r.Dir), r.Head)
		return nil
	}
	fmt.Printf("Sealed %s. To check it:\n  study verify %s%s\n", r.Seal, quote(r.Dir), verifyFlags(c, r.PublicKey))
	return nil
}

func printPreregistered(r *launch.Result) {
	signed := "signed"
	if r.View.Plans[len(r.View.Plans)-1].Timestamped {
		signed = "signed and timestamped"
	}
	fmt.Printf("The plan is %s in %s, and nothing has run. Publish this head:\n  %s\n", signed, quote(r.Dir), r.Head)
	if len(r.View.Plans) > 1 {
		fmt.Println("It takes the place of any head that was printed for this folder before.")
	}
	fmt.Println("Then run the study without --preregister. A reader checks it with `study verify --head`.")
}

// noteReport prints why a run's page was not written, and returns whether it was.
func noteReport(err error) bool {
	if err != nil {
		fmt.Fprintf(os.Stderr, "no report was written: %s\n  hint: `study report BUNDLE -o FILE` makes one\n", text.Clean(err.Error()))
	}
	return err == nil
}
