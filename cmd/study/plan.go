package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/app/launch"
	"github.com/study-tool/study/internal/base/text"
	"github.com/study-tool/study/internal/run/runner"
	"github.com/study-tool/study/internal/ui/progress"
)

func init() { register(planCommand) }

func planCommand() *cli.Command {
	return &cli.Command{
		Name:      "plan",
		Usage:     "check a study, and show what a run would reuse, redo or refuse",
		ArgsUsage: "FILE",
		Description: `It starts, downloads and writes nothing, and exits 3 where a run would be refused.

   study plan study.jsonnet -V slots=4
   study plan study.jsonnet --graph`,
		Flags: slices.Concat(folderFlags(), []cli.Flag{
			&cli.StringFlag{Name: "graph", Usage: "print only the graph, as mermaid, or as the `FORMAT` that follows: mermaid or dot"},
			&cli.StringFlag{Name: "sign-key", Usage: "foresee a run that signs with the key in `FILE`"},
			jsonFlag(),
		}, studyFlags()),
		Action: action(planStudy),
	}
}

// planJSON is what `study plan --json` prints.
type planJSON struct {
	Name    string          `json:"name"`
	Dir     string          `json:"dir"`
	Refused bool            `json:"refused"`
	Steps   []plannedStep   `json:"steps"`
	Plan    json.RawMessage `json:"plan"`
}

type plannedStep struct {
	*runner.Foreseen
	WaitsFor []string `json:"waits_for"`
}

func planStudy(c *cli.Context, args []string) error {
	if err := notWithJSON(c, "graph"); err != nil {
		return err
	}

	opts, err := studyOptions(c, args[0])
	if err != nil {
		return err
	}

	opts.Progress = progress.New(os.Stderr)
	defer opts.Progress.Close()
	if c.IsSet("graph") {
		return printGraph(c, opts)
	}

	forecast, err := launch.Foresee(c.Context, opts)
	opts.Progress.Close()
	if err != nil {
		return err
	}

	if err := printForecast(c, forecast); err != nil {
		return err
	}
	return forecast.Refusal
}

func printGraph(c *cli.Context, opts launch.Options) error {
	study, inputs, err := launch.Load(c.Context, opts, true)
	if err != nil {
		return err
	}
	defer inputs.Close()
	opts.Progress.Close()

	graph, err := study.Plan.Graph(c.String("graph"))
	if err == nil {
		fmt.Print(graph)
	}
	return err
}

func printForecast(c *cli.Context, forecast *launch.Forecast) (err error) {
	out := planJSON{Name: forecast.Plan.Name, Dir: forecast.Dir, Refused: forecast.Refusal != nil}
	edges := forecast.Plan.AllEdges()
	for _, s := range forecast.Steps {
		out.Steps = append(out.Steps, plannedStep{s, waitsFor(edges[s.ID])})
	}

	if !c.Bool("json") {
		return printPlan(out)
	}

	out.Plan, err = forecast.Plan.Marshal()
	if err != nil {
		return err
	}
	return printJSON(out)
}

func waitsFor(edges []plan.Edge) []string {
	ids := []string{}
	for _, e := range edges {
		ids = append(ids, e.Step)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func printPlan(p planJSON) error {
	fmt.Printf("%s, in %s\n\n", p.Name, text.Clean(p.Dir))
	rows := [][]string{{"STEP", "KIND", "WAITS FOR", "A RUN WOULD"}}
	for _, s := range p.Steps {
		would := string(s.Action)
		switch {
		case s.Action == runner.OnDemand:
			would = "start it for each step that uses it"
		case s.Because != "":
			would += fmt.Sprintf(": it reads %q, which will change", s.Because)
		case s.Action == runner.Continue || s.Action == runner.Refuse:
			would += ": it has " + s.Has
		}
		rows = append(rows, []string{s.ID, string(s.Kind), strings.Join(s.WaitsFor, ", "), would})
	}
	if err := printTable(rows); err != nil {
		return err
	}
	return printCosts(p.Steps)
}

// printCosts lists what the measurements have yet to send.
func printCosts(steps []plannedStep) error {
	rows := [][]string{{"TO SEND", "REPETITIONS", "REQUESTS", "SERVER STARTS", "IN TURN WITH"}}
	for _, s := range steps {
		if c := s.Cost; c != nil {
			rows = append(rows, []string{s.ID, repetitions(c), requests(c), upTo(c.ServerStarts, c.StartsAtMost), strings.Join(c.TurnsWith, ", ")})
		}
	}
	if len(rows) == 1 {
		return nil
	}

	fmt.Println()
	if err := printTable(rows); err != nil {
		return err
	}

	for _, s := range steps {
		if c := s.Cost; c != nil && c.CachedShare != nil {
			fmt.Printf("%s: with a cache that forgets nothing, cached_share would be %.1f%%\n", s.ID, 100**c.CachedShare)
		}
	}
	return nil
}

func repetitions(c *runner.Cost) string {
	if c.Searches {
		return fmt.Sprintf("about %d trials", c.Repetitions)
	}
	return strconv.Itoa(c.Repetitions)
}

func requests(c *runner.Cost) string {
	sending := time.Duration(c.Seconds * float64(time.Second))
	switch {
	case c.Searches && sending > 0:
		return fmt.Sprintf("for about %v; longer if requests are few", sending)
	case sending > 0:
		return "for " + sending.String()
	case c.Requests == nil:
		return "not known yet"
	case c.Searches:
		return fmt.Sprintf("about %d; more if the trace is short", *c.Requests)
	}
	return upTo(*c.Requests, c.AtMost)
}

func upTo(n int, atMost bool) string {
	if atMost {
		return "up to " + strconv.Itoa(n)
	}
	return strconv.Itoa(n)
}
