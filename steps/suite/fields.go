package suite

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/study-tool/study/internal/base/expr"
	"github.com/study-tool/study/internal/base/table"
)

// fields is a row being read. Each part of a Row takes its fields out, and
// those that are left become tags.
type fields struct {
	*table.Row
	left []field
	// claimed holds the names that Options.Fields gave.
	claimed map[string]bool
	// scope is what templates see, and nil if the suite has no use for it.
	scope *expr.Row

	// offered holds the texts of the row's options. The flags are for JSON's own numbers.
	offered                       []string
	offersNumbers, answerIsNumber bool

	// hasID says that the file gave the row its id.
	hasID bool
	// conversed is set for a row of ShareGPT that is read whole.
	conversed bool
	// listed is set for a row that lists its user's turns, and answers holds any that each has.
	listed  bool
	answers []json.RawMessage
}

type field struct {
	column
	value json.RawMessage
}

func (f *fields) has(name string) bool {
	return slices.ContainsFunc(f.left, func(x field) bool { return x.folded == name })
}

// take removes and returns the first of the named fields that the row has.
func (f *fields) take(names ...string) json.RawMessage {
	for _, name := range names {
		if i := slices.IndexFunc(f.left, func(x field) bool { return x.folded == name }); i >= 0 {
			value := f.left[i].value
			f.left = slices.Delete(f.left, i, i+1)
			return value
		}
	}
	return nil
}

// nested returns the list or object that a value spells out, and any other value as it is.
func (f *fields) nested(value json.RawMessage) json.RawMessage {
	if value == nil {
		return nil
	}
	return table.Nested(f.AsJSON(value))
}

// row returns nil for a row that has nothing to send and is no mistake.
func (r *reader) row(in *table.Row) (*Row, error) {
	f, err := r.gather(in)
	if err == nil {
		err = r.compute(f)
	}
	if err != nil {
		return nil, err
	}
	row := &Row{ID: strconv.Itoa(r.count + 1)}
	if id := f.take("id", "key", "customid"); id != nil {
		f.hasID = true
		s, ok := table.Plain(id)
		if row.ID = strings.TrimSpace(s); !ok {
			return nil, in.Errorf("id is %s; expected text or a number", table.Kind(id))
		}
		if row.ID == "" || len(row.ID) > maxID {
			return nil, in.Errorf("id has %d bytes; expected 1 to %d", len(row.ID), maxID)
		}
	}
	if request := f.nested(f.take("request")); request != nil {
		if row.Request, err = f.settings("request", request, false); err != nil {
			return nil, err
		}
	}
	if answer := f.take("answer"); answer != nil {
		row.Answer = f.answer(answer)
		f.answerIsNumber = answer[0] != '"'
	}
	if err := r.request(f, row); err != nil {
		return nil, err
	}
	if row.Prompt == "" && row.Messages == nil && row.Questions == nil {
		return nil, nil
	}

	switch prompting := r.Prompting != (Prompting{}); {
	case row.Questions != nil && prompting:
		err = in.Errorf("the row has questions, which take no system, preamble, shots or likelihood")
	case row.Questions != nil:
	case r.file.Encoding != table.Format1 || prompting:
		err = r.applyColumns(f, row)
	case f.claimed["system"]: // Format 1 took the other columns for tags.
		err = f.addSystem(row, "system")
	}
	if err != nil {
		return nil, err
	}

	if err := r.addImages(f, row); err != nil {
		return nil, err
	}

	r.keepRest(f, row)
	if r.allColumns {
		row.Extra = maps.Clone(f.scope.Columns)
		for name, value := range row.Extra {
			row.Extra[name] = bytes.Clone(value)
		}
	}
	return row, nil
}

// request gives a row its prompt, messages or questions.
func (r *reader) request(f *fields, row *Row) error {
	if r.prompt != nil {
		return r.fillTemplate(f, row)
	}
	if r.Continuations != "" && f.has("text") && !f.has("prompt") {
		return f.prompt(f.take("text"), row)
	}

	if f.has("turns") && !slices.ContainsFunc(requestNames, f.has) {
		return f.listedTurns(row)
	}

	shape, err := r.shape(f)
	if err != nil {
		return err
	}
	if shape == "conversations" && r.readsWhole() {
		return f.wholeConversation(f.nested(f.take(shape)), row)
	}
	return f.readRequest(shape, row)
}

// gather applies Options.Fields, and refuses two spellings of one name.
func (r *reader) gather(in *table.Row) (*fields, error) {
	f := &r.current
	*f = fields{Row: in, claimed: r.claimed, left: f.left[:0]}
	if in.Bare {
		f.left = append(f.left, field{column{"prompt", "prompt"}, in.Fields[0].Value})
		return f, nil
	}
	seen := make(map[string]string, 8)
	for _, given := range in.Fields {
		c := r.column(given.Name)
		if other, ok := seen[c.tag]; ok {
			return nil, in.Errorf("the fields %s and %s have the same name", in.Quote(other), in.Quote(given.Name)).WithHint("rename or remove one; case and spacing do not tell names apart")
		}
		seen[c.tag] = given.Name
		for _, ours := range r.renamed[c.folded] {
			r.found[table.Fold(ours)] = true
			f.left = append(f.left, field{r.column(ours), given.Value})
		}
		if r.renamed[c.folded] == nil && !r.claimed[c.folded] && c.tag != "" {
			f.left = append(f.left, field{c, given.Value})
		}
	}
	return f, nil
}

// shape names the field that holds the request. One that Options.Fields names
// sets the others aside.
func (r *reader) shape(f *fields) (string, error) {
	present := make([]string, 0, 2)
	chosen := slices.ContainsFunc(requestNames, func(name string) bool { return r.claimed[name] })
	for _, name := range requestNames {
		switch {
		case !f.has(name):
		case name == "body" && !f.isBatch():
		case chosen && !r.claimed[name]:
			f.take(name)
		default:
			present = append(present, name)
		}
	}
	switch len(present) {
	case 0:
		hint := r.columnsHint()
		if f.Cells || r.count > 0 {
			hint = "fill it in, or remove the row if it is a note"
		}
		return "", f.Errorf("the row has no prompt, messages or questions").WithHint("%s", hint)
	case 1:
		return present[0], nil
	}
	return "", f.Errorf("the row has both %s and %s; expected one", present[0], present[1]).
		WithHint("say which to send, as in fields: { %[1]s: '%[1]s' }", present[0])
}

// answer reads a cell that spells out a list of strings as that list, in JSON or
// Python. Anything else, such as [1, 2, 3], is more likely the very reply expected.
func (f *fields) answer(value json.RawMessage) json.RawMessage {
	if !f.Cells {
		return table.Compact(value)
	}
	if list := f.nested(value); list[0] == '[' {
		items := table.Elements(list)
		if len(items) > 0 && !slices.ContainsFunc(items, func(item json.RawMessage) bool { return item[0] != '"' }) {
			return table.Compact(list)
		}
	}
	s, _ := table.Plain(value)
	return table.String(strings.TrimSpace(s))
}

func (r *reader) keepRest(f *fields, row *Row) {
	for _, rest := range f.left {
		if f.Cells {
			rest.value = f.nested(rest.value)
		}
		if row.Extra == nil {
			row.Extra = map[string]json.RawMessage{}
		}
		row.Extra[rest.tag] = table.Compact(rest.value)
		value, plain := table.Plain(rest.value)
		if value = strings.TrimSpace(value); !plain || value == "" || len(value) > maxTag || r.file.Private && !r.listed[rest.folded] {
			continue
		}
		if len(value) > maxTemplateTag && r.use(rest.folded) {
			continue
		}
		if f.Cells && (value == "TRUE" || value == "FALSE" || value == "True" || value == "False") {
			value = strings.ToLower(value) // As a spreadsheet or Python rewrote it.
		}
		if row.Tags == nil {
			row.Tags = map[string]string{}
		}
		row.Tags[rest.tag] = value
	}
}
