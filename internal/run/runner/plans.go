package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/base/fault"
	"github.com/study-tool/study/internal/bundle/history"
)

// smallInput is the size up to which a local file or folder is copied into the
// bundle. Suites and imported records are copied whatever their size, as the
// figures cannot be recomputed without them.
const smallInput = 32 << 20

// signPlan stores and signs the plan, unless it is the one in force.
func (r *run) signPlan(ctx context.Context) error {
	data, err := r.Study.Plan.Marshal()
	if err != nil {
		return err
	}
	number, sub := r.plan+1, r.nextPlan()
	// A run that ended before it signed its plan left that here, and the study
	// may since have been changed back.
	if err := removeUnsignedPlan(r.view.Abs(sub)); err != nil {
		return err
	}
	if r.view.Signed()[history.PlanFile(r.plan)] == digest.FromBytes(data) && (!r.Preregister || r.preregistered() && !r.owesTimestamp()) {
		return nil
	}
	me, err := thisTool()
	if err == nil {
		err = r.Unlock()
	}
	if err != nil {
		return err
	}
	if err := r.writePlan(r.view.Abs(sub), data); err != nil {
		return err
	}
	files, err := attest.HashFiles(ctx, r.Dir, sub)
	if err != nil {
		return err
	}
	r.plan = number
	return r.sign(ctx, &attest.Entry{Files: files, Plan: &attest.Plan{
		Number: number, Name: r.Study.Plan.Name, Tool: me, Reproduces: r.Reproduces, Preregistered: r.Preregister,
	}})
}

// checkFresh refuses to begin a ledger beside files that no ledger explains.
func (r *run) checkFresh(ctx context.Context) error {
	if len(r.entries) > 0 {
		return nil
	}
	for _, name := range []string{"steps", "plans"} {
		entries, _ := os.ReadDir(r.view.Abs(name)) // An absent folder is the usual case.
		if len(entries) == 0 || (name == "plans" && len(entries) == 1 && ourPlan(r.view.Abs("plans/1"))) {
			continue
		}
		return fault.New(fault.Invalid, "%s has a folder %q but no ledger", r.Dir, name).
			WithHint("restore its ledger, or name an empty folder with --dir")
	}
	return r.checkStrays(ctx, fault.Invalid, "nothing was run")
}

// ourPlan reports whether dir is a plan that a killed run wrote and never signed.
func ourPlan(dir string) bool {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return false
	}
	return len(entries) == 0 || slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == "plan.json" })
}

func (r *run) writePlan(dir string, plan []byte) error {
	err := writeFile(filepath.Join(dir, "plan.json"), plan)
	if lock := r.Inputs.Lock(); err == nil && len(lock) > 0 {
		err = writeFile(filepath.Join(dir, "study.lock"), lock)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Study.Sources)) {
		if err == nil {
			err = writeFile(filepath.Join(dir, "sources", filepath.FromSlash(name)), r.Study.Sources[name])
		}
	}
	for d, from := range r.inputsToKeep() {
		if err == nil {
			err = copyInput(from, filepath.Join(dir, "inputs", d.Encoded()), d)
		}
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return nil
}

// inputsToKeep returns the paths, by digest, of the inputs that belong in the
// bundle and are not in it yet. What is private anywhere is kept nowhere.
func (r *run) inputsToKeep() map[digest.Digest]string {
	keep, private := map[digest.Digest]string{}, map[digest.Digest]bool{}
	for _, step := range r.view.Plan.Steps {
		for field, source := range step.Sources() {
			if source.Type == plan.SourceOutput {
				continue
			}
			local := source.Type == plan.SourceFile || source.Type == plan.SourceDir
			wanted := plan.HoldsRows(field) || (local && source.Size <= smallInput)
			for name, d := range filesOf(source) {
				if source.Private {
					private[d] = true
				} else if wanted && r.view.Stored(d) == "" {
					keep[d] = filepath.Join(r.Inputs.Path(source), filepath.FromSlash(name))
				}
			}
		}
	}
	maps.DeleteFunc(keep, func(d digest.Digest, _ string) bool { return private[d] })
	return keep
}

// filesOf returns a source's files by their paths within it; a file's own is "".
func filesOf(source *plan.Source) map[string]digest.Digest {
	if len(source.Files) == 0 {
		return map[string]digest.Digest{"": source.Digest}
	}
	return source.Files
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

func copyInput(from, to string, want digest.Digest) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	info, err := src.Stat()
	if err != nil {
		return err
	}
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644|info.Mode()&0o111)
	if err != nil {
		return err
	}
	verifier := want.Verifier()
	_, err = io.Copy(io.MultiWriter(dst, verifier), src)
	if err = errors.Join(err, dst.Close()); err == nil && !verifier.Verified() {
		return fmt.Errorf("%s changed just after it was hashed; run this again", from)
	}
	return err
}
