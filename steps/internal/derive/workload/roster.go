package workload

import (
	"errors"
	"hash/maphash"
	"strconv"
	"strings"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/internal/derive/rowtable"
	"github.com/study-tool/study/steps/suite"
)

// roster lists the rows that a step sends, in a few bytes of a temporary file each. Its hashes are
// seeded at random, so nobody can prepare a collision. It must be closed.
type roster struct {
	Plan
	seeds [2]maphash.Seed
	// rows is nil where neither a suite nor a subset names them, or where they are all those
	// of a trace. read says that their prompts and tags are known too.
	rows *listing
	read bool
	// whole has the rows themselves if keeps is set, unless they are a trace's.
	whole rowtable.Table
	keeps bool
	trace *Trace
	// groups holds the number of the group of each value of the tag tier.
	tier   string
	groups map[string]string
	// found is the entry that was looked up last.
	found listed
}

func (r *roster) key(id string) [2]uint64 {
	return [2]uint64{maphash.String(r.seeds[0], id), maphash.String(r.seeds[1], id)}
}

// knows reports whether it can tell the rows that are sent from others.
func (r *roster) knows() bool { return r.rows != nil || r.trace != nil }

// lookUp returns the entry of the row with the given id, or nil if that is not sent. It also
// returns the row, if it keeps those. Both are valid until the next call.
func (r *roster) lookUp(id string) (*suite.Row, *listed, error) {
	entry, err := r.find(id)
	switch {
	case entry == nil && r.rows != nil:
		return nil, nil, err
	case r.trace != nil:
		row, place, err := r.trace.find(id)
		if entry != nil || row == nil {
			return row, entry, err
		}
		r.found, err = r.list(row, place, place)
		return row, &r.found, err
	case entry == nil || !r.keeps:
		return nil, entry, nil
	}

	row, err := r.whole.GetAt(id, int(entry.place))
	return row, entry, err
}

// find returns nil for an id that is not listed.
func (r *roster) find(id string) (_ *listed, err error) {
	if r.rows == nil {
		return nil, nil
	}

	var found bool
	if r.found, found, err = r.rows.find(r.key(id), numberIn(id)-1); !found {
		return nil, err
	}
	return &r.found, nil
}

// numberIn returns the number that ends an id. A row that was given no id has its own, from 1.
func numberIn(id string) (n int) {
	for i, unit := len(id)-1, 1; i >= 0 && id[i]-'0' <= 9 && unit < 1e9; i, unit = i-1, unit*10 {
		n += int(id[i]-'0') * unit
	}
	return n
}

func (r *roster) short(s string) uint32 { return uint32(maphash.String(r.seeds[0], s)) }

func (r *roster) tag(name, value string) uint32 {
	return uint32(maphash.Comparable(r.seeds[0], [2]string{name, value}))
}

func (r *roster) sum(tags map[string]string) (sum uint32) {
	for name, value := range tags {
		sum += r.tag(name, value)
	}
	return sum
}

func (r *roster) list(row *suite.Row, place, session int) (listed, error) {
	added := "lap"
	if r.tier != "" {
		added = "group"
	}
	_, hasOwn := row.Tags[added]
	prompt, err := PromptDigest(row)
	return listed{r.key(row.ID), uint32(place), uint32(session), r.short(prompt), r.sum(row.Tags), hasOwn}, err
}

// fill works out a job's [Plan]. What needs a suite that is not at hand it takes from said.
func (r *roster) fill(job *steps.Job, m *plan.Measure, said Plan) error {
	r.seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}
	picker, err := NewPicker(job, m)
	if err != nil {
		return err
	}
	if m.Suite.Synthetic != nil || job.Suite != "" {
		return r.walk(job, m, picker, said)
	}

	r.Plan = said
	if m.Duration == 0 {
		r.LapMark = ""
	}
	if said.Sessions > 0 && (picker.Chosen != nil || m.Prompts > 0) { // Only the suite knows their turns.
		return nil
	}

	r.Rows = said.SuiteSize
	if picker.Chosen != nil {
		r.Rows = len(picker.IDs)
		r.rows = new(listing)
	}
	for place, id := range picker.IDs {
		if err := r.rows.add(listed{key: r.key(id), session: uint32(place)}); err != nil {
			return err
		}
	}
	if m.Prompts > 0 {
		r.Rows = min(r.Rows, m.Prompts)
	}
	return nil
}

// walk lists the rows that are sent. said only says whether there are sessions
// to keep rows for; if it is wrong about that, the Plan shows it.
func (r *roster) walk(job *steps.Job, m *plan.Measure, picker Picker, said Plan) (err error) {
	r.read = m.Suite.Synthetic == nil
	r.keeps = m.Score != nil && job.Step.Kind == plan.KindMeasure || said.Sessions > 0 || !r.read && !m.Suite.Synthetic.IsUniform()
	r.tier = suite.TagName(m.GroupBy)

	each := func(fn func(*suite.Row) error) error { return eachConcurrently(job, fn) }
	if m.Suite.Trace != nil {
		if r.trace, err = OpenTrace(job); err != nil {
			return err
		}
		each = r.trace.Each
		picker.Trace = r.trace.TraceCounts
	}
	if r.trace == nil || picker.Chosen != nil || m.Prompts > 0 {
		r.rows = new(listing)
	}
	if m.Duration > 0 {
		picker.LapMark = "#"
	}

	var tiers Tiers
	err = each(func(row *suite.Row) (err error) {
		if !picker.Takes(row) || r.rows == nil {
			return nil
		}
		for picker.LapMark != "" && strings.Contains(row.ID, picker.LapMark) {
			picker.LapMark += "#"
		}
		if r.tier != "" {
			tiers.Add(row.Tags[r.tier])
		}

		entry, err := r.list(row, picker.Rows-1, picker.opened-1)
		err = errors.Join(err, r.rows.add(entry))
		if r.keeps && r.trace == nil {
			return errors.Join(err, r.whole.Add(row))
		}
		return err
	})
	r.Plan = picker.Plan
	if err != nil || len(tiers.names) == 0 {
		return err
	}

	r.groups = map[string]string{}
	r.Groups, r.LargestGroup = tiers.Group(m.Concurrency)
	for i, group := range r.Groups {
		for _, name := range group {
			r.groups[name] = strconv.Itoa(i + 1)
		}
	}
	return nil
}

// Close frees the rows.
func (r *roster) Close() {
	r.rows.close()
	r.whole.Close()
	r.trace.Close()
}
