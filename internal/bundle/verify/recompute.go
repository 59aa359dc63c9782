package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/base/fault"
	"github.com/study-tool/study/internal/base/temp"
	"github.com/study-tool/study/internal/bundle/history"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/record"
	"github.com/study-tool/study/steps/score"
)

// job is a finished attempt whose pure half is to be run again, on the signed
// results of what it read.
type job struct {
	*steps.Job
	attempt attest.Attempt
	lacks   history.Lack

	out *outputs
	err error
}

// recompute runs every job.
func (v *verifier) recompute(ctx context.Context) error {
	var due []*job
	for _, j := range v.jobs {
		if v.readsDamagedFiles(j) {
			continue
		}
		if slices.ContainsFunc(v.history.FoldersRead(j.Job), func(folder string) bool { return v.withheld[folder] }) {
			j.lacks = history.Lack{What: "the records that it reads are withheld", Fatal: true}
			if j.Step.Executes() != nil || j.Step.File() != nil {
				j.lacks.What = "the files that it rests on are withheld"
			}
		} else if j.lacks.What != "" {
			j.lacks.What += "; --input PATH supplies it"
		}
		if j.lacks.Fatal {
			continue
		}

		j.out = &outputs{files: map[string]*output{}}
		due = append(due, j)
	}
	if err := auditAll(ctx, due); err != nil {
		return err
	}

	for _, j := range v.jobs {
		if errors.Is(j.err, temp.ErrUnusable) || fault.DiskFull(j.err) {
			return j.err // It says nothing about the bundle.
		}
		if j.out != nil {
			v.compare(j)
		}
	}
	return nil
}

func (v *verifier) readsDamagedFiles(j *job) bool {
	folders := v.history.FoldersRead(j.Job)
	for _, in := range v.history.Find(j.attempt).Start.Inputs {
		folders = append(folders, v.history.Find(in.Attempt).Path())
	}
	return slices.ContainsFunc(folders, func(folder string) bool { return v.damaged[folder] })
}

// withheldFolders returns the attempts' folders from which more than the log is withheld.
func withheldFolders(files []string) map[string]bool {
	folders := map[string]bool{}
	for _, file := range files {
		if attest.ClassOf(file) != attest.ClassLog {
			folders[history.FolderOf(file)] = true
		}
	}
	return folders
}

func (v *verifier) compare(j *job) {
	a := v.history.Find(j.attempt)
	if errors.Is(j.err, steps.ErrMismatch) {
		v.fault(RecordsMismatch, a.Path(), "%v", j.err)
		return
	}
	if j.err != nil {
		v.fault(RecomputeFailed, a.Path(), "its result cannot be recomputed: %v", j.err)
		return
	}

	before := len(v.Faults)
	signed := v.history.Signed()
	onlyResultDiffers := true
	for _, name := range slices.Sorted(maps.Keys(j.out.files)) {
		file, made := a.Path()+"/"+name, j.out.files[name]
		if signed[file] == made.digester.Digest() {
			continue
		}
		onlyResultDiffers = onlyResultDiffers && name == steps.ResultFile
		if detail := v.unexplained(j, a, name); detail != "" {
			v.fault(RecomputeDiffers, file, "%s", detail)
		}
	}

	// Readers join whatever scores they find, so none may be there unasked.
	unscored := j.Step.MakesRecords() && (j.Step.Scorers() == nil || a.Kind().Predicts)
	for _, name := range []string{record.ScoresFile, record.ExtractedFile} {
		file := a.Path() + "/" + name
		switch {
		case signed[file] == "" || j.out.files[name] != nil:
		case unscored:
			v.fault(RecomputeDiffers, file, "the plan gives this step no scores")
		case j.out.files[record.ScoresFile] != nil:
			v.fault(RecomputeDiffers, file, "its scorers extract no answers")
		}
	}

	if len(v.Faults) == before {
		v.Recomputed = append(v.Recomputed, a.Name())
	}
	if made := j.out.files[steps.ResultFile]; made != nil && onlyResultDiffers {
		v.derived[j.attempt] = made.kept.Bytes()
	}
}

// unexplained words a difference between a signed file and the recomputed one that
// no correction since its version accounts for. It is "" if there is none.
func (v *verifier) unexplained(j *job, a *history.Attempt, name string) string {
	const otherFile = "it is not what the records give"
	corrections := slices.Clone(a.Corrections())
	for i, c := range corrections {
		if has := occasions[c.Occasion()]; has != nil && !j.anyRecord(has) {
			corrections[i].Fields = nil
		}
	}

	corrected := func(field string) bool { return len(naming(j.Step, corrections, []string{field})) > 0 }
	if name == record.ScoresFile && corrected("scores") || name == record.ExtractedFile && corrected("unreadable") {
		return ""
	}
	stored, err := v.history.Read(a.Path() + "/" + name)
	if name != steps.ResultFile || err != nil {
		return otherFile
	}

	for _, d := range differences(stored, j.out.files[name].kept.Bytes()) {
		if len(naming(j.Step, corrections, d.path)) == 0 {
			return fmt.Sprintf("%s is signed as %s, but the records give %s", d.field(), excerpt(d.signed), excerpt(d.today))
		}
	}
	if len(corrections) == 0 {
		return "it is not, byte for byte, what the records give"
	}
	return ""
}

var occasions = map[plan.Occasion]func(*record.Record) bool{
	plan.OnThinking: func(r *record.Record) bool { return score.HasThinking(r.Text) },
	plan.OnOutage:   (*record.Record).Unscorable,
}

// anyRecord reports whether a test holds for some record that the job scores.
func (j *job) anyRecord(test func(*record.Record) bool) bool {
	set := j.Set()
	if of := j.Inputs[j.Step.Rescores()]; of != nil {
		set = of.Set()
	}

	found := false
	err := record.Set{Folders: set.Folders, Whole: set.Whole, SkipChunks: true}.All(func(r *record.Record, _ bool) error {
		found = found || test(r)
		return nil
	})
	return err == nil && found
}

// outputs hashes what a step writes, and keeps its result to show a difference.
type outputs struct{ files map[string]*output }

type output struct {
	digester digest.Digester
	kept     *bytes.Buffer
}

func (o *outputs) Create(name string) (io.WriteCloser, error) {
	file := &output{digester: digest.Canonical.Digester()}
	if name == steps.ResultFile {
		file.kept = &bytes.Buffer{}
	}
	o.files[name] = file
	return file, nil
}

func (o *output) Write(p []byte) (int, error) {
	if o.kept != nil {
		o.kept.Write(p)
	}
	return o.digester.Hash().Write(p)
}

func (o *output) Close() error { return nil }
