package history

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/opencontainers/go-digest"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/base/fault"
	"github.com/study-tool/study/internal/base/hash"
	"github.com/study-tool/study/internal/base/temp"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/record"
)

// corrector derives attempts again, each as the ledger stood at its start.
type corrector struct {
	Correcting
	whole *History
	today *today
}

func newCorrector(whole *History, t *today, c Correcting) *corrector {
	if c.Intact == nil {
		c.Intact = whole.intact()
	}
	if c.Locate == nil {
		c.Locate = func(source *plan.Source) string {
			if stored := whole.stored[source.Digest]; stored != "" && c.Intact(FolderOf(stored)) {
				return whole.Abs(stored)
			}
			return ""
		}
	}
	return &corrector{c, whole, t}
}

func (c *corrector) replay(ctx context.Context, wanted map[attest.Attempt]bool) error {
	past := New(c.whole.Dir, nil)
	var view *View
	for _, e := range c.whole.entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		if e.Start != nil && wanted[e.Start.Attempt] {
			if err := c.correct(view, c.whole.Find(e.Start.Attempt)); err != nil {
				return err
			}
		}

		past.Apply(e)
		if e.Plan == nil {
			continue
		}
		view = nil
		if p, err := past.ReadPlan(e.Plan.Number); err == nil {
			view = past.With(p).showing(c.today)
		}
	}
	return nil
}

// correct derives one attempt again if it is old or reads what was corrected. A
// bundle's own faults leave the result as it was signed, and are for verify to
// report; the error is this machine's.
func (c *corrector) correct(view *View, a *Attempt) error {
	if view == nil || view.Plan.Steps[a.Step] == nil {
		c.today.older[a.Attempt] = changesFigures(a.Corrections())
		return nil
	}
	step := view.Plan.Steps[a.Step]

	var inherited []plan.Correction
	moved := false
	for _, in := range a.Start.Inputs {
		// Records, and what a user's container made, are observed: no input changes them afterwards.
		if !Refreshable(step) || step.Executes() != nil {
			break
		}
		c.today.older[a.Attempt] = c.today.older[a.Attempt] || c.today.older[in.Attempt]
		if d := c.today.derived[in.Attempt]; d != nil {
			moved = true
			inherited = merge(inherited, d.inherited, c.whole.Find(in.Attempt).Corrections())
		}
	}
	if !moved && len(a.Corrections()) == 0 {
		return nil
	}

	d, whole, err := c.derive(view, a, moved)
	if err != nil {
		return err
	}
	if !whole && changesFigures(merge(inherited, a.Corrections())) {
		c.today.older[a.Attempt] = true
	}
	if d == nil || c.asSigned(a, d) {
		return nil
	}
	if c.choosesOtherwise(a, d) {
		c.today.otherwise[a.Attempt] = true
		return nil
	}
	d.inherited = inherited
	c.today.derived[a.Attempt] = d
	return nil
}

// derive returns today's result and scores, or nil. whole is false if a file that
// they need is not at hand.
func (c *corrector) derive(view *View, a *Attempt, moved bool) (_ *derived, whole bool, err error) {
	next, err := view.Prepare(a.Step, c.Locate)
	if err != nil || view.Blocker(a.Step) != "" || steps.KindOf(next.Job.Step).Derive == nil {
		return nil, false, nil //nolint:nilerr // The ledger contradicts its plan.
	}
	lacks := view.Lacks(next.Job)
	if lacks.Fatal || !c.readable(next.Job) {
		return nil, false, nil
	}

	dir, err := c.folderFor(a)
	if err != nil {
		return nil, false, err
	}
	if known := c.known(a, moved); known != nil {
		err = os.WriteFile(filepath.Join(dir, steps.ResultFile), known, 0o644)
	} else {
		err = steps.Derive(next.Job, steps.Directory(dir))
	}
	if fault.DiskFull(err) {
		return nil, false, err
	}
	if err != nil {
		return nil, false, nil //nolint:nilerr // The records cannot be read.
	}

	d := &derived{dir: dir}
	d.result, err = os.ReadFile(filepath.Join(dir, steps.ResultFile))
	if err != nil {
		return nil, false, err
	}
	return d, lacks.What == "", c.copyScores(a, dir)
}

func (c *corrector) known(a *Attempt, moved bool) []byte {
	if moved || c.Derived == nil {
		return nil
	}
	return c.Derived(a.Attempt)
}

func (c *corrector) readable(job *steps.Job) bool {
	return !slices.ContainsFunc(c.whole.FoldersRead(job), func(folder string) bool { return !c.Intact(folder) })
}

func (c *corrector) folderFor(a *Attempt) (dir string, err error) {
	if c.today.root == "" {
		c.today.root, err = temp.Dir("corrected")
		if err != nil {
			return "", err
		}
	}
	dir = filepath.Join(c.today.root, a.Step, strconv.Itoa(a.Number()))
	return dir, os.MkdirAll(dir, 0o755)
}

// copyScores lets the signed scores stand where none were derived.
func (c *corrector) copyScores(a *Attempt, dir string) error {
	if _, err := os.Lstat(filepath.Join(dir, record.ScoresFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(c.copySigned(a, record.ScoresFile, dir), c.copySigned(a, record.ExtractedFile, dir))
}

// copySigned copies an attempt's file, if it has it. A link would not do, since
// records are read only from regular files.
func (c *corrector) copySigned(a *Attempt, name, dir string) error {
	signed := a.Path() + "/" + name
	if c.whole.signed[signed] == "" {
		return nil
	}

	to, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		return err
	}

	from, err := os.Open(c.whole.Abs(signed))
	if err != nil {
		return errors.Join(err, to.Close())
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, from.Close(), to.Close())
}

// asSigned reports whether deriving again changed no byte.
func (c *corrector) asSigned(a *Attempt, d *derived) bool {
	if digest.FromBytes(d.result) != c.whole.signed[a.Path()+"/"+steps.ResultFile] {
		return false
	}
	scores := filepath.Join(d.dir, record.ScoresFile)
	if info, err := os.Lstat(scores); err != nil || !info.Mode().IsRegular() {
		return true
	}
	sum, err := hash.Read(context.Background(), scores)
	return err == nil && sum.Digest == c.whole.signed[a.Path()+"/"+record.ScoresFile]
}

func (c *corrector) choosesOtherwise(a *Attempt, d *derived) bool {
	choice := a.Kind().Choice
	if choice == nil {
		return false
	}
	signed, err := c.whole.Read(a.Path() + "/" + steps.ResultFile)
	was, wasErr := choice(signed)
	now, nowErr := choice(d.result)
	return errors.Join(err, wasErr, nowErr) != nil || was != now
}

func changesFigures(corrections []plan.Correction) bool {
	return slices.ContainsFunc(corrections, func(c plan.Correction) bool { return len(c.Fields) > 0 })
}

// merge returns the corrections of all the lists, each once.
func merge(lists ...[]plan.Correction) []plan.Correction {
	var all []plan.Correction
	for _, c := range slices.Concat(lists...) {
		if !slices.ContainsFunc(all, func(had plan.Correction) bool { return had.Method == c.Method && had.Version == c.Version }) {
			all = append(all, c)
		}
	}
	return all
}
