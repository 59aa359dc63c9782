package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/base/fault"
	"github.com/study-tool/study/internal/base/hash"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/record"
	"github.com/study-tool/study/steps/result"
)

// Origin is what another bundle said of a measurement taken from it.
type Origin struct {
	Seal          digest.Digest    `json:"seal"`
	Step          string           `json:"step"`
	Signer        string           `json:"signer"`
	Configuration digest.Digest    `json:"configuration"`
	Hardware      string           `json:"hardware"`
	Clearance     result.Clearance `json:"clearance"`
	Reason        result.Reason    `json:"reason,omitzero"`
	Server        *plan.Serve      `json:"server,omitempty"`
}

// Input describes a step to one that reads it, less its clearance and suite.
func (v *View) Input(id string) (*steps.Input, error) {
	step := v.Plan.Steps[id]
	in := &steps.Input{Step: step, Missing: v.Missing(id)}
	if step.MakesRecords() {
		in.Server = v.Plan.Steps[step.Server()].Launches()
	}
	if in.Server != nil && len(in.Server.Beside) > 0 {
		priced := *in.Server
		priced.DollarsPerHour = v.Plan.DollarsPerHour(id)
		in.Server = &priced
	}
	a := v.Counted(id)
	if a == nil {
		return in, nil
	}
	if step.Rescores() != "" { // It stands for another step's records.
		of, err := v.Input(step.Rescores())
		if err != nil {
			return nil, err
		}
		of.Recorder = cmp.Or(of.Recorder, of.Step)
		of.Step = step
		of.Dir = v.resultDir(a)
		return of, nil
	}
	in.Private = v.privacy[id].Records
	in.Identity = a.Parts().Configuration()
	in.OnePass = a.Parts().OnePass().Configuration()
	in.Dir = v.resultDir(a)
	in.Started = a.Observer.Started.Seq
	in.Ended = a.Observer.Ended.Seq
	if !step.HasRecords() {
		in.Records = []record.Folder{v.Folder(a.Observer)}
		return in, nil
	}
	in.Whole = step.Sends() != nil && step.Sends().TimedAsWhole()
	if turn := a.Observer.Start.Turn; turn != nil {
		in.Turns = turn.Seed
	}

	if counts := steps.KindOf(step).Counts; counts != nil {
		stored, err := v.StoredResult(a)
		if err == nil {
			in.Only, err = counts(stored)
		}
		if err != nil {
			return nil, fmt.Errorf("the result of %q: %w", id, err)
		}
	}

	var hardware []string
	for _, part := range v.chain(a) {
		in.Records = append(in.Records, v.Folder(part))
		in.Started = min(in.Started, part.Started.Seq)
		if step.MakesRecords() && !slices.Contains(hardware, part.Outcome.Hardware) {
			hardware = append(hardware, part.Outcome.Hardware)
		}
	}
	in.Hardware = strings.Join(hardware, ", then ")
	if step.Borrows() != nil {
		origin, err := v.Origin(a)
		if err != nil {
			return nil, err
		}
		in.Identity, in.Hardware, in.Server = origin.Configuration, origin.Hardware, origin.Server
		in.OnePass = origin.Configuration
	}
	return in, nil
}

// Load returns the measurement behind a step's figures: its own or, for a search, that at
// the answer. It is nil if the step sends nothing, or found no load that holds.
func (v *View) Load(id string) *plan.Measure {
	m := v.Plan.Steps[id].Sends()
	if m == nil || m.Search == nil {
		return m
	}

	found, _ := ResultAs[result.Search](v, id) // One that cannot be read has no answer.
	if found.Best == nil {
		return nil
	}
	return m.At(*found.Best)
}

// Origin reads the [steps.OriginFile] of an s.from step's attempt.
func (h *History) Origin(a *Attempt) (*Origin, error) {
	data, err := h.Read(a.Path() + "/" + steps.OriginFile)
	if err != nil {
		return nil, err
	}
	var origin Origin
	if err := json.Unmarshal(data, &origin); err != nil {
		return nil, fmt.Errorf("%s/%s: %w", a.Path(), steps.OriginFile, err)
	}
	return &origin, nil
}

// chain returns the attempts that hold a's records, ending with its observer.
func (h *History) chain(a *Attempt) []*Attempt {
	return append(h.Inherited(a.Observer), a.Observer)
}

// Records returns a step's records: those that count, or if it is unfinished
// those signed so far.
func (v *View) Records(id string) (record.Set, error) {
	in, err := v.Input(id)
	if err != nil {
		return record.Set{}, err
	}
	if in.Missing.IsZero() {
		return in.Set(), nil
	}

	if final := v.finalRecords(id); final != nil {
		set := v.RecordsOf(final)
		set.Scores = "" // They were set aside with its result.
		return set, nil
	}
	if partial := v.Partial(id); len(partial) > 0 {
		return v.RecordsOf(partial[len(partial)-1]), nil
	}
	return record.Set{}, nil
}

// RecordsOf returns the records of one attempt, with those that it inherited.
func (v *View) RecordsOf(a *Attempt) record.Set {
	set := record.Set{Whole: a.Parts().TimedAsWhole()}
	// An s.scores step has the scores of another's records.
	if a.Is(attest.Finished) && (a.Kind().Sends() || a.Kind().Imports) {
		set.Scores = v.resultDir(a)
	}
	for _, part := range v.chain(a) {
		set.Folders = append(set.Folders, v.Folder(part))
	}
	return set
}

// CheckRecords makes sure that the files of a set are those that were signed,
// so that no command prints as a bundle's what the bundle does not vouch for.
func (h *History) CheckRecords(ctx context.Context, set record.Set) error {
	var names []string
	for _, a := range h.holders(set) {
		entries, err := os.ReadDir(h.Abs(a.Path()))
		if err != nil {
			return err
		}
		for _, e := range entries {
			names = append(names, a.Path()+"/"+e.Name())
		}
		for _, f := range a.Files {
			names = append(names, f.Path)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if base := path.Base(name); !record.IsSegment(base) && base != record.ScoresFile && base != record.ExtractedFile {
			continue
		}
		if sum, err := hash.Read(ctx, h.Abs(name)); err != nil || sum.Digest != h.signed[name] {
			return cmp.Or[error](ctx.Err(), fault.New(fault.Failed, "%s is missing, withheld, or not as it was signed", name).
				WithHint("`study verify` says which; an export that withholds records still has its figures, for `study show` and `study table --summary`"))
		}
	}
	return nil
}

// RecordFiles returns the signed files that hold a set's records, whether or not they are at hand.
func (h *History) RecordFiles(set record.Set) (files []attest.File) {
	set.Scores = ""
	for _, a := range h.holders(set) {
		for _, f := range a.Files {
			if record.IsSegment(path.Base(f.Path)) {
				files = append(files, f)
			}
		}
	}
	return files
}

// holders returns the attempts that have ended, and whose folders hold a set's records or its scores.
func (h *History) holders(set record.Set) (attempts []*Attempt) {
	for _, a := range h.Attempts {
		dir := h.Abs(a.Path())
		holds := dir == set.Scores || slices.ContainsFunc(set.Folders, func(f record.Folder) bool { return f.Dir == dir })
		if holds && a.Outcome != nil {
			attempts = append(attempts, a)
		}
	}
	return attempts
}
