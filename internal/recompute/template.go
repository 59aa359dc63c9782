package recompute

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/dsl"
	"github.com/study-tool/study/internal/identity"
)

// exam is a policy's template, for what a comparison of two plans cannot see.
// The zero value demands nothing.
type exam struct {
	dsl.Plan
	attest.Template
}

func examOf(opts Options) (e exam, err error) {
	if opts.Policy.Template == nil {
		return e, nil
	}
	e.Template = *opts.Policy.Template
	if err := json.Unmarshal(opts.Template, &e.Plan); err != nil {
		return e, fmt.Errorf("the policy's template: %w", err)
	}
	return e, nil
}

// suites returns the paths of the public suites that the template binds. With
// them, a signer cannot escape recomputation by leaving one out of the bundle.
func (e exam) suites() (paths []string) {
	for _, step := range e.Steps {
		suite := step.Suite()
		if suite == nil || suite.File == nil {
			continue
		}
		if file := suite.File; file.Type == dsl.SourceFile && file.Digest != "" && !file.Private {
			path := file.Path
			if !filepath.IsAbs(path) {
				path = filepath.Join(filepath.Dir(e.File), path)
			}
			if _, err := os.Stat(path); err == nil {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (e exam) frees(paths ...string) bool {
	return slices.ContainsFunc(e.Free, func(free string) bool { return slices.Contains(paths, free) })
}

// checkExcuses refuses a `when` or `may_fail` that came in with a free step and
// leaves a bound one with no result. A server that may fail would otherwise
// excuse the whole exam, gates and all.
func (v *verifier) checkExcuses() {
	view, blamed := v.View, map[string]bool{}
	for _, id := range view.Order {
		bound := v.exam.Steps[id] != nil && !v.exam.frees("*", "steps", "steps.*", "steps."+id)
		if !bound || view.Plan.Steps[id].Serve != nil || view.Counted(id) != nil {
			continue
		}
		blame := func(step, field string, differs bool) {
			path := "steps." + step + "." + field
			if differs && !blamed[path] && !v.exam.frees(path, "steps.*."+field) {
				blamed[path] = true
				v.Faults = append(v.Faults, attest.Fault{
					Code: attest.TemplateDiffers, Path: path,
					Message: fmt.Sprintf("it is not the template's, and leaves %q with no result", id),
					Hint:    "a free step cannot excuse the others, unless template.free names this very path",
				})
			}
		}
		for at := id; at != ""; at = view.Blocker(at) {
			step, want := view.Plan.Steps[at], v.exam.step(at)
			blame(at, "when", step.When != "" && step.When != want.When)
			if last := view.Last(at); last != nil && last.Is(attest.Skipped) && step.Serve == nil {
				break // Its condition is the whole cause.
			}
			blame(at, "may_fail", step.MayFail && !want.MayFail)
			if server := identity.ServerOf(step); server != "" {
				blame(server, "may_fail", view.Plan.Steps[server].MayFail && !v.exam.step(server).MayFail)
			}
		}
	}
}

// step returns an empty step for one that the template lacks.
func (e exam) step(id string) *dsl.Step {
	if step := e.Steps[id]; step != nil {
		return step
	}
	return &dsl.Step{}
}
