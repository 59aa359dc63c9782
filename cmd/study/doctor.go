package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/study-tool/study/internal/app/doctor"
	"github.com/study-tool/study/internal/base/dirs"
	"github.com/study-tool/study/internal/base/fault"
	"github.com/study-tool/study/internal/base/temp"
	"github.com/study-tool/study/internal/base/text"
	"github.com/study-tool/study/internal/run/executors/kubernetes"
	"github.com/study-tool/study/internal/ui/progress"
)

func init() { register(doctorCommand) }

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "say what works on this machine, and how to mend what does not",
		Description: `It runs a real container under each runtime, and exits 4 if none that isolates works.
Given a Kubernetes cluster it runs a real pod too, and exits 4 if it cannot.

   study doctor
   study doctor --executor kubernetes --namespace lab --registry registry.example/lab/study`,
		Flags:  slices.Concat([]cli.Flag{jsonFlag()}, siteFlags("with kubernetes as `NAME`, try that cluster too"), kubernetesFlags()),
		Action: action(examine),
	}
}

// doctorJSON is what `study doctor --json` prints.
type doctorJSON struct {
	// OK says that a runtime that isolates works, and so does any cluster that was named.
	OK       bool             `json:"ok"`
	Findings []doctor.Finding `json:"findings"`
}

func examine(c *cli.Context, _ []string) error {
	if err := checkExecutor(c); err != nil {
		return err
	}
	if c.String("executor") == "slurm" {
		return fault.New(fault.Invalid, "doctor tries the machine that it runs on").WithHint("try a node with `srun study doctor`")
	}

	state, err := dirs.State()
	if err != nil {
		return err
	}
	findings := doctor.Run(c.Context, state)
	isolates := slices.ContainsFunc(findings, func(f doctor.Finding) bool {
		return f.OK && (strings.Contains(f.Name, "podman") || strings.Contains(f.Name, "embedded"))
	})

	var unusable error
	if c.String("executor") == "kubernetes" {
		unusable = examineCluster(c, func(name, detail string, err error) {
			findings = append(findings, doctor.FindingOf("kubernetes "+name, detail, err))
		})
	}

	if c.Bool("json") {
		err = printJSON(doctorJSON{isolates && unusable == nil, findings})
	} else {
		printFindings(findings)
	}
	if err == nil && !isolates {
		return fault.New(fault.Machine, "no runtime that isolates works here").WithHint("mend one as shown, or pass --runtime host")
	}
	return cmp.Or(err, unusable)
}

func examineCluster(c *cli.Context, found func(name, detail string, err error)) error {
	site, err := kubernetesSite(c)
	if err != nil {
		return err
	}
	dir, err := temp.Dir("doctor")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	sink := progress.New(os.Stderr)
	defer sink.Close()
	cluster, err := kubernetes.New(dir, site, sink)
	if err != nil {
		return err
	}
	defer cluster.Close()
	return cluster.Examine(c.Context, found)
}

func printFindings(findings []doctor.Finding) {
	width := 0
	for _, f := range findings {
		width = max(width, len(f.Name))
	}
	for _, f := range findings {
		mark := "ok"
		if !f.OK {
			mark = "no"
		}
		fmt.Printf("%s  %-*s  %s\n", mark, width, f.Name, text.Clean(f.Detail))
		if !f.OK && f.Fix != "" {
			fmt.Printf("    %-*s  fix: %s\n", width, "", text.Clean(f.Fix))
		}
	}
}
