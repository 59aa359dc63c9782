package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/internal/app/audit"
	"github.com/study-tool/study/internal/app/launch"
	"github.com/study-tool/study/internal/app/reproduce"
	"github.com/study-tool/study/internal/app/trust"
	"github.com/study-tool/study/internal/base/fault"
	"github.com/study-tool/study/internal/bundle/verify"
	"github.com/study-tool/study/internal/run/runner"
	"github.com/study-tool/study/internal/ui/progress"
	"github.com/study-tool/study/internal/ui/terminal"
	"github.com/study-tool/study/steps/result"
)

func init() { register(auditCommand) }

func auditCommand() *cli.Command {
	const server = "the server that the replies are forced through (default: the signer's)"
	return &cli.Command{
		Name:      "audit",
		Usage:     "test which model wrote a bundle's replies, and sign a receipt",
		ArgsUsage: "BUNDLE",
		Description: `It verifies the bundle, draws replies at random, and forces each through the model.
It exits 0 if they are consistent with it, 1 if they are not, and 4 if it cannot tell.

   study audit submission.tar.zst --key lab.pub --input models/
   study audit submission.tar.zst --key lab.pub --input models/ --image llama-server --gpus 0
   study audit runs/hosted --model model.gguf`,
		Flags: slices.Concat(trustFlags(), []cli.Flag{
			&cli.StringFlag{Name: "dir", Usage: "keep the receipt in `DIR` (default: runs/NAME-audited-SEAL)"},
			&cli.StringSliceFlag{Name: "only", Usage: "audit only `STEP`"},
			&cli.IntFlag{Name: "sample", Usage: "draw `N` replies of each step", DefaultText: "120, or more if they are short"},
			&cli.Int64Flag{Name: "seed", Usage: "draw them with the seed `N`; no policy accepts that", DefaultText: "random"},
			jsonFlag(),
			&cli.StringFlag{Category: server, Name: "model", Usage: "use the weights at `PATH`: a GGUF file, or a folder"},
			&cli.StringFlag{Category: server, Name: "image", Usage: "use your own engine, `IMAGE`: a program, a Python environment, an OCI layout or a registry's image"},
			&cli.IntFlag{Category: server, Name: "gpus", Usage: "give it `N` GPUs", DefaultText: "as the signer did"},
			&cli.GenericFlag{Category: server, Name: "option", Value: engineOptions{}, Usage: "set an option of the engine, as `NAME=VALUE`; null removes it"},
		}, reachFlags(), nodeFlags(), signFlags()),
		Action: action(auditBundle),
	}
}

// engineOptions is the value of --option. Each is JSON if it parses, and else a string.
type engineOptions map[string]json.RawMessage

func (engineOptions) String() string { return "" }

func (o engineOptions) Set(option string) error {
	name, value, ok := strings.Cut(option, "=")
	if !ok || name == "" {
		return errors.New("expected NAME=VALUE, as in threads=4")
	}

	o[name] = json.RawMessage(value)
	if !json.Valid(o[name]) {
		o[name], _ = json.Marshal(value) // A string always encodes.
	}
	return nil
}

func auditOptions(c *cli.Context) (audit.Options, error) {
	opts := audit.Options{
		Dir: c.String("dir"), Only: c.StringSlice("only"), Sample: c.Int("sample"), Allow: allowOf(c),
		Server: audit.Server{Model: c.String("model"), Image: c.String("image"), Options: c.Generic("option").(engineOptions)},
	}
	if c.IsSet("seed") {
		opts.Seed = new(c.Int64("seed"))
	}
	if c.IsSet("gpus") {
		opts.Server.GPUs = new(c.Int("gpus"))
	}

	for _, name := range []string{"model", "image"} {
		if c.IsSet(name) && c.String(name) == "" {
			return opts, fault.New(fault.Invalid, "--%s is empty", name).WithHint("if a variable gives it, that is not set")
		}
	}
	if c.IsSet("receipt") {
		return opts, fault.New(fault.Invalid, "--receipt is for a finished audit").WithHint("name the new receipt's folder with --dir")
	}
	if c.IsSet("sample") && opts.Sample < 1 {
		return opts, fault.New(fault.Invalid, "--sample: found %d, expected at least 1", opts.Sample).WithHint("leave it out for the default")
	}
	return opts, nil
}

func auditBundle(c *cli.Context, args []string) error {
	opts, err := auditOptions(c)
	if err != nil {
		return err
	}
	var run runner.Options
	run.Node, err = nodeOptions(c)
	if err != nil {
		return err
	}
	demands, err := trustOptions(c)
	if err != nil {
		return err
	}

	// An --input may be a model here, and the audit that a policy demands is yet to be made.
	demands.Offered = true
	demands.Policy.Audit = nil
	demands.Receipts = nil
	original, cleanup, err := trust.Verify(c.Context, args[0], demands)
	if err != nil {
		return err
	}
	defer cleanup()
	if slices.ContainsFunc(original.Faults, func(f attest.Fault) bool { return f.Code != verify.VerdictBad }) {
		return printVerified(c, original)
	}

	opts.Progress = progress.New(os.Stderr)
	defer opts.Progress.Close()
	outcome, publicKey, err := runAudit(c, original, opts, run)
	opts.Progress.Close()
	if err != nil {
		return err
	}
	defer outcome.Run.View.Close()

	noteReport(launch.RefreshReport(outcome.Run))
	return printAudit(c, outcome, args[0], publicKey)
}

func runAudit(c *cli.Context, original *verify.Report, opts audit.Options, run runner.Options) (_ *audit.Outcome, publicKey string, err error) {
	a, err := audit.New(c.Context, original, opts)
	if err != nil {
		return nil, "", err
	}
	defer a.Close()
	if err := reproduce.Refusal(a.Lacks); err != nil {
		return nil, "", err
	}

	signer, err := openSigner(c, opts.Progress)
	if err != nil {
		return nil, "", err
	}
	signer.Sign(&run)

	launch.FollowLogs(opts.Progress, a.Plan, a.Dir)
	outcome, err := a.Run(c.Context, run)
	return outcome, signer.PublicPath, err
}

func printAudit(c *cli.Context, o *audit.Outcome, bundle, publicKey string) error {
	if c.Bool("json") {
		if err := printJSON(o); err != nil {
			return err
		}
	} else {
		check := "study verify " + quote(bundle)
		for _, key := range c.StringSlice("key") {
			check += " --key " + quote(key)
		}
		check += " --receipt " + quote(o.Dir)
		if c.IsSet("sign-key") && publicKey != "" {
			check += " --auditor " + quote(publicKey)
		}
		fmt.Printf("\n%s\n%s  The receipt is signed. To check it:\n  %s\n", terminal.Receipt(o.Receipt, rowsInSummary), strings.ToUpper(o.Verdict), check)
	}

	switch o.Verdict {
	case result.Consistent:
		return nil
	case result.Inconsistent:
		return errBad
	}
	return &fault.Error{Code: fault.Machine, Err: errBad}
}
