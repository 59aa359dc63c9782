package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/internal/ui/report/page"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/result"
)

func (b *builder) provenance() page.Section {
	plan := b.view.Plans[len(b.view.Plans)-1]
	signer := "Signer"
	if b.basis == unkeyed {
		signer = "Signer, by its own claim"
	}

	list := facts(signer, b.signer, "Seal", b.seal.String(), "Reproduces", plan.Plan.Reproduces.String(),
		"Plan", fmt.Sprintf("number %d, signed %s by the signer's clock", plan.Plan.Number, moment(plan.Time)),
		"Timestamp authority's time", moment(plan.Witnessed), "Made by", "study "+plan.Plan.Tool.Version)
	if b.checked != nil {
		list.Add(plain("Ledger"), plain(fmt.Sprintf("%s entries, which sign %s", count(b.checked.Entries), plural(b.checked.Files, "file"))))
	}

	conditions := shared{table: &page.Table{Title: "Conditions", Head: []string{"Condition", "What it means", "Steps"}}}
	for _, c := range b.conditions {
		conditions.add(c.Step, badge(conditionName(c), page.Warn), plain(c.Detail))
	}
	return page.Section{Title: "Provenance", Blocks: []page.Block{list, conditions.done(), b.notes(), b.machines(), b.servers(), b.libraries(), b.images(), b.inputs()}}
}

// shared is a table whose last column lists the steps that have a row in common.
type shared struct {
	table *page.Table
	at    map[string]int
	steps [][]string
	seen  map[[2]string]bool
}

func (s *shared) add(step string, cells ...page.Cell) {
	var key strings.Builder
	for _, c := range cells {
		key.WriteString(c.Text + "\x00" + c.Note + "\x00")
	}

	at, ok := s.at[key.String()]
	if !ok {
		if s.at == nil {
			s.at = map[string]int{}
			s.seen = map[[2]string]bool{}
		}
		at = len(s.steps)
		s.at[key.String()] = len(s.steps)
		s.steps = append(s.steps, nil)
		s.table.Add(cells...)
	}
	if use := [2]string{key.String(), step}; !s.seen[use] {
		s.seen[use] = true
		s.steps[at] = append(s.steps[at], step)
	}
}

func (s *shared) done() *page.Table {
	for i, ids := range s.steps {
		s.table.Rows[i] = append(s.table.Rows[i], plain(some(ids)))
	}
	s.table.Folded = len(s.steps) > 12
	return trimmed(s.table)
}

func (b *builder) notes() *page.Table {
	t := shared{table: &page.Table{Title: "The author's notes", Head: []string{"Topic", "Note", "Steps"}}}
	add := func(step string, notes plan.Notes) {
		for _, topic := range slices.Sorted(maps.Keys(notes)) {
			t.add(step, plain(topic), page.Cell{Text: notes[topic], Lines: true})
		}
	}

	add("", b.view.Plan.Notes)
	for _, id := range b.view.Order {
		add(id, b.view.Plan.Steps[id].Notes)
	}
	return t.done()
}

// machines reads one environment for each kind of hardware and runtime.
func (b *builder) machines() *page.Table {
	t := shared{table: &page.Table{Title: "Machines", Head: []string{"Hardware", "System", "Runtime", "Steps"}}}
	known := map[[2]string][]page.Cell{}
	for _, a := range b.view.Attempts {
		file := a.Observer.Path() + "/" + steps.EnvironmentFile
		if a.Superseded != nil || a.Outcome == nil || b.view.Signed()[file] == "" {
			continue
		}
		key := [2]string{a.Observer.Outcome.Hardware, a.Observer.Outcome.Runtime}
		if known[key] == nil {
			var env result.Environment
			data, err := b.view.Read(file)
			if err == nil {
				err = json.Unmarshal(data, &env)
			}
			b.fail(file, err)
			hardware := page.Cell{Text: env.Hardware, Note: fmt.Sprintf("%s, %s MiB", plural(env.Cores, "core"), count(env.MemoryMiB))}
			for _, gpu := range first(env.GPUs, 1) {
				hardware.Note += "; GPU driver " + gpu.Driver
			}
			known[key] = []page.Cell{hardware, {Text: env.OS + "/" + env.Arch, Note: env.Kernel}, {Text: env.Runtime.Name, Note: env.Runtime.Version}}
		}
		t.add(a.Step, known[key]...)
	}
	return t.done()
}

func (b *builder) servers() *page.Table {
	t := shared{table: &page.Table{Title: "Servers, as they described themselves", Head: []string{"Engine", "Model", "Version", "Context", "Slots", "Options", "Unlike others in", "Steps"}}}
	ids := finished[result.Serve](b)
	having := map[string]int{}
	for _, id := range ids {
		for _, setting := range startedWith(b.view.Plan.Steps[id].Launches()) {
			having[setting]++
		}
	}

	for _, id := range ids {
		r := resultOf[result.Serve](b, id)
		plan := b.view.Plan.Steps[id].Launches()
		options := assignments(plan.Options, onOneLine)
		own := slices.DeleteFunc(startedWith(plan), func(setting string) bool { return having[setting] == len(ids) })
		address := plan.URL
		if r.Proxy != "" {
			address += " through the proxy " + r.Proxy
		}
		t.add(id, page.Cell{Text: plan.Engine, Note: address}, plain(r.Model), plain(r.Version), whole(r.Context), whole(r.Slots),
			plain(strings.Join(options, ", ")), plain(strings.Join(own, ", ")))
	}
	return t.done()
}

// startedWith lists what else than its options and files can set a server apart from another. A secret has only its name.
func startedWith(s *plan.Serve) []string {
	settings := assignments(s.Env, plan.Value.String)
	if len(s.Command) > 0 {
		settings = append(settings, strings.Join(s.Command, " "))
	}
	if s.GPUs > 0 {
		settings = append(settings, "gpus="+count(s.GPUs))
	}
	return settings
}

// assignments lists values as name=text, by name. One with no text has its name alone.
func assignments(values map[string]plan.Value, text func(plan.Value) string) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if value := text(values[name]); value != "" {
			name += "=" + value
		}
		list = append(list, name)
	}
	return list
}

func onOneLine(v plan.Value) string { return compact(json.RawMessage(v.String())) }

func (b *builder) libraries() *page.Table {
	t := shared{table: &page.Table{Title: "The servers' libraries", Head: []string{"Library", "Version", "Steps"}}}
	for _, id := range finished[result.Serve](b) {
		libraries := resultOf[result.Serve](b, id).Libraries
		for _, name := range slices.Sorted(maps.Keys(libraries)) {
			t.add(id, plain(name), plain(libraries[name]))
		}
	}
	return t.done()
}

func (b *builder) images() *page.Table {
	t := shared{table: &page.Table{Title: "Images", Head: []string{"Image", "Digest", "Steps"}}}
	names := imageNames(b.view.Plan)
	for _, a := range b.view.Attempts {
		if a.Superseded != nil || b.view.Plan.Steps[a.Step] == nil || !a.Is(attest.Finished) {
			continue
		}
		for _, role := range slices.Sorted(maps.Keys(a.Observer.Outcome.Images)) {
			d := a.Observer.Outcome.Images[role]
			label := "study itself"
			if role != "study" {
				label = cmp.Or(names[d], "not in the last plan")
			}
			t.add(a.Step, plain(label), code(d.String()))
		}
	}
	return t.done()
}

// imageNames goes by digest, since a measurement attests its server's image.
func imageNames(p *plan.Plan) map[digest.Digest]string {
	names := map[digest.Digest]string{}
	for _, id := range slices.Sorted(maps.Keys(p.Steps)) {
		if image := p.Steps[id].Image(); image != nil && names[image.Digest] == "" {
			ref, _, _ := strings.Cut(image.Ref, "@")
			names[image.Digest] = cmp.Or(ref, map[plan.ImageType]string{plan.ImagePack: "packed from local programs"}[image.Type], path.Base(image.Path))
		}
	}
	return names
}

func (b *builder) inputs() *page.Table {
	t := shared{table: &page.Table{Title: "Inputs", Head: []string{"Input", "Bytes", "Digest", "Steps"}}}
	for _, id := range b.view.Order {
		for _, source := range b.view.Plan.Steps[id].Sources() {
			if source.Type == plan.SourceOutput {
				continue
			}
			label := page.Cell{Text: cmp.Or(strings.Trim(source.Repo+"/"+source.File, "/"), source.URL, path.Base(source.Path))}
			if source.Private {
				label.Note = "private"
			} else if b.view.Stored(source.Digest) != "" {
				label.Note = "in the bundle"
			}
			t.add(id, label, numeral(count(int(source.Size))), code(source.Digest.String()))
		}
	}
	return t.done()
}
