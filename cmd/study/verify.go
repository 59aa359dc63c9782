package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/internal/app/trust"
	"github.com/study-tool/study/internal/base/text"
	"github.com/study-tool/study/internal/bundle/verify"
	"github.com/study-tool/study/internal/ui/terminal"
)

// How many rows of each table are shown on the screen, and in a summary for CI.
const (
	rowsOnScreen  = 12
	rowsInSummary = 100
)

func init() { register(verifyCommand) }

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name:      "verify",
		Usage:     "check the signatures and files of bundles, and recompute their figures",
		ArgsUsage: "BUNDLE...",
		Description: `It runs nothing from the bundle, which may be a folder, an archive or oci://REFERENCE.

   study verify runs/quickstart
   study verify submission.tar.zst --key lab.pub --policy policy.jsonnet
   study verify entries/* --policy policy.jsonnet --json`,
		Flags: append(trustFlags(), jsonFlag(),
			&cli.StringFlag{Name: "markdown", Usage: "write a summary for CI to `FILE`; - is standard output"},
			&cli.StringFlag{Name: "junit", Usage: "write JUnit XML to `FILE`; - is standard output"},
		),
		Action: action(verifyBundles),
	}
}

func verifyBundles(c *cli.Context, bundles []string) error {
	out, err := newVerifyOutput(c, bundles)
	if err != nil {
		return err
	}
	opts, err := trustOptions(c)
	if err != nil {
		return err
	}
	opts.Offered = len(bundles) > 1 // An --input may be meant for another of them.

	unused := slices.Clone(opts.Receipts)
	for _, bundle := range bundles {
		receipts, err := verifyBundle(c, bundle, opts, out)
		unused = slices.DeleteFunc(unused, func(name string) bool {
			return slices.ContainsFunc(receipts, func(r *verify.Receipt) bool { return r.Name == name })
		})

		switch {
		case err == nil:
		case len(bundles) == 1 || c.Err() != nil:
			return err
		default:
			// One that cannot be judged must not hide the others, nor be missing from a report.
			if err := out.add(bundle, verify.Unjudged(err)); err != nil {
				return err
			}
		}
	}

	// A lone bundle's own report has the fault.
	if opts.Offered {
		for _, name := range unused {
			stray := attest.Fault{Code: verify.ReceiptInvalid, Message: "this --receipt is no audit of any of these bundles that verifies"}
			if err := out.add(name, verify.Refused(stray)); err != nil {
				return err
			}
		}
	}
	return out.finish()
}

// verifyBundle returns the receipts that are audits of the bundle.
func verifyBundle(c *cli.Context, bundle string, opts verify.Options, out *verifyOutput) ([]*verify.Receipt, error) {
	report, cleanup, err := trust.Verify(c.Context, bundle, opts)
	if err != nil {
		return nil, err
	}
	defer cleanup()
	return report.Receipts, out.add(bundle, report)
}

// printVerified prints a verification, and returns errBad if it is not good.
func printVerified(c *cli.Context, report *verify.Report) (err error) {
	if c.Bool("json") {
		err = printJSON(report)
	} else {
		err = printVerification(report)
	}
	if err == nil && !report.OK {
		return errBad
	}
	return err
}

func printVerification(r *verify.Report) error {
	var out strings.Builder
	subject := r.Name
	if r.Standing == verify.NotVerified {
		subject = fmt.Sprintf("%d fault(s)", len(r.Faults))
	} else if why := r.Shortfall(); why != "" {
		subject += ": " + why
	}
	fmt.Fprintf(&out, "%s  %s\n", strings.ToUpper(r.Heading()), text.Clean(subject))

	if r.Authentic() {
		describeSeal(&out, r)
	}
	for _, f := range r.Faults {
		fmt.Fprintf(&out, "  %s\n", f)
		if f.Hint != "" {
			fmt.Fprintf(&out, "    hint: %s\n", f.Hint)
		}
	}
	for _, note := range r.Notes() {
		fmt.Fprintf(&out, "  note: %s: %s\n", note.Name, strings.TrimPrefix(note.Step+": "+note.Detail, ": "))
	}
	for _, name := range r.Unsigned {
		fmt.Fprintf(&out, "  not signed, and not read: %s\n", text.Clean(name))
	}

	if r.Authentic() && r.View.Blinded() {
		out.WriteString("\nThe study is blind: its figures are shown once the analysis has run.\n")
	}
	if err := terminal.Claim(&out, r, rowsOnScreen); err != nil {
		return err
	}
	_, err := fmt.Print(out.String())
	return err
}

func describeSeal(out io.Writer, r *verify.Report) {
	fmt.Fprintf(out, "  signer      %s\n  seal        %s\n", text.Clean(r.Signer), r.Seal)
	fmt.Fprintf(out, "  checked     %d ledger entries, %d files\n  recomputed  %d results\n", r.Entries, r.Files, len(r.Recomputed))
	if r.Reproduces != "" {
		fmt.Fprintf(out, "  runs again  %s\n", text.Clean(r.Reproduces.String()))
		for _, line := range r.Verdicts() {
			fmt.Fprintf(out, "  verdict     %s\n", line)
		}
	}

	for _, stamp := range r.Timestamps {
		if stamp.Time.IsZero() {
			fmt.Fprintf(out, "  note: plan %d has a timestamp that was not checked; --trusted-root checks it\n", stamp.Plan)
		} else {
			fmt.Fprintf(out, "  timestamp   plan %d existed by %s\n", stamp.Plan, stamp.Time.UTC().Format(time.RFC3339))
		}
	}
}
