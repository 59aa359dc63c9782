package suite

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/study-tool/study/internal/base/table"
)

const (
	// mooncakeBlock is the tokens that a hash stands for, unless the study says otherwise.
	mooncakeBlock = 512
	maxTokens     = 1 << 24
)

// The folded names of a trace's columns: ours, then those of Mooncake, Azure, BurstGPT, printed records and others.
var (
	inputNames   = []string{"inputtokens", "inputlength", "contexttokens", "requesttokens", "prompttokens", "inputlen", "promptlen"}
	outputNames  = []string{"outputtokens", "outputlength", "generatedtokens", "responsetokens", "completiontokens", "outputlen", "maxtokens"}
	textNames    = []string{"prompt", "textinput", "text"}
	sessionNames = []string{"session", "sessionid"}
)

// Trace says how a file of times and lengths is read.
type Trace struct {
	// From and To bound the rows' times, which count from the file's earliest. A zero is no bound.
	From, To time.Duration
	// TimeUnit is "s", "ms", "us", "ns", or empty where the columns tell.
	TimeUnit string
	// Untimed lets a row go without a time.
	Untimed bool
	// BlockTokens and Scale are zero for 512 and 1.
	BlockTokens int
	Scale       float64
	// Context, if set, bounds a prompt and its reply together. A row past it is left out, unless Cut.
	Context int
	Cut     bool
}

// Block returns the tokens in a block of a prompt, once that is scaled.
func (t *Trace) Block() int { return t.scaled(cmp.Or(t.BlockTokens, mooncakeBlock)) }

func (t *Trace) scaled(tokens int) int {
	return max(int(math.Round(float64(tokens)*cmp.Or(t.Scale, 1))), 1)
}

// TraceCounts says what became of the rows within a trace's range that are not sent as they stand.
type TraceCounts struct {
	// Unusable counts the requests that had failed, and a bundle's records past its first pass.
	Unusable int `json:"unusable"`
	// Skipped and Cut count the rows that were past the context.
	Skipped int `json:"skipped"`
	Cut     int `json:"cut"`
}

// traceReader turns the rows of a table into those of a trace.
type traceReader struct {
	*reader
	*Trace
	TraceCounts
	clock traceClock
	// earliest is the least time on that clock, if the range needs it.
	earliest time.Duration
	seen     seenPrefixes
	// tagged holds the folded names of the listed tags that a row has had.
	tagged map[string]bool
	// pass names the repetition and attempt of the first record, if the file holds a bundle's.
	pass string
	// kept counts the rows that are sent, and written those of them that have their own text.
	kept, written int
}

// EachTraced calls fn for each row of a trace that is sent, in the file's order. Its id is its
// number in the file, and it has either text or InputTokens.
func EachTraced(path string, opts Options, fn func(*Row) error) (TraceCounts, error) {
	t, err := newTraceReader(path, opts)
	if err == nil && (t.From > 0 || t.To > 0) {
		t.earliest, err = earliestIn(path, opts)
	}
	if err != nil {
		return TraceCounts{}, err
	}

	r := t.reader
	err = r.file.Each(func(in *table.Row) error {
		r.count++
		if r.count > maxRows {
			return in.Errorf("more rows than the limit of %d", maxRows).WithHint("split the file")
		}

		row, err := t.row(in)
		if err != nil || row == nil {
			return err
		}
		t.kept++
		return fn(row)
	})
	if err == nil {
		err = r.checkNamed()
	}
	if err == nil && r.count == 0 {
		err = r.file.Errorf("the trace has no rows")
	} else if err == nil && t.kept == 0 {
		err = r.file.Errorf("none of its %d rows is left to send: %d are past the context, %d had failed, and the rest lie outside from and to",
			r.count, t.Skipped, t.Unusable)
	}
	if i := slices.IndexFunc(opts.Tags, func(tag string) bool { return !t.tagged[table.Fold(tag)] }); err == nil && i >= 0 {
		err = r.file.Errorf("tags names %q, which no row has", opts.Tags[i]).WithHint("spell it as the file does, or remove it from tags")
	}
	return t.TraceCounts, err
}

func newTraceReader(path string, opts Options) (*traceReader, error) {
	r, err := newReader(path, opts)
	if err != nil {
		return nil, err
	}
	t := &traceReader{reader: r, Trace: opts.Trace, tagged: map[string]bool{}}
	t.describeHeader()
	return t, nil
}

// earliestIn returns how far a trace's earliest row lies from its first, as a log may be saved newest first.
func earliestIn(path string, opts Options) (earliest time.Duration, _ error) {
	t, err := newTraceReader(path, opts)
	if err != nil {
		return 0, err
	}
	err = t.file.Each(func(in *table.Row) error {
		_, at, err := t.timed(in)
		earliest = min(earliest, at)
		return err
	})
	return earliest, err
}

const traceHint = "name its columns, as in fields: { time: 'arrived', input_tokens: 'in', output_tokens: 'out' }"

func (t *traceReader) describeHeader() {
	known := slices.Concat(inputNames, outputNames, textNames, []string{"messages"})
	t.file.Key = func(folded string) bool {
		return slices.Contains(known, folded) || t.renamed[folded] != nil || t.use(folded)
	}
	t.file.Wanted = "a column input_tokens"
	t.file.Hint = traceHint + "; for a table with no header, list them, as in fields: ['time', 'input_tokens', 'output_tokens']"
}

// timed returns a row's time, and the fields that are left. Those are nil for a record that is not replayed.
func (t *traceReader) timed(in *table.Row) (*fields, time.Duration, error) {
	f, err := t.gather(in)
	if err == nil {
		err = t.compute(f)
	}
	if err != nil {
		return nil, 0, err
	}

	if f.has("attempt") && f.has("status") {
		if !t.replays(f) {
			t.Unusable++
			return nil, 0, nil
		}
		f.take("text") // It is the reply.
	}
	at, err := t.clock.read(f, t.Trace)
	return f, at - t.earliest, err
}

// row returns nil for one that is not sent.
func (t *traceReader) row(in *table.Row) (*Row, error) {
	f, at, err := t.timed(in)
	if err != nil || f == nil || t.From > 0 && at < t.From || t.To > 0 && at >= t.To {
		return nil, err
	}

	row := &Row{ID: strconv.Itoa(t.count), Shape: Shape{Line: in.Line}}
	row.At = at
	if err := t.readText(f, row); err != nil {
		return nil, err
	}
	usable, err := t.readShape(f, row)
	if err != nil {
		return nil, err
	}
	if !usable {
		t.Unusable++
		return nil, nil
	}
	if !t.fit(row) {
		return nil, nil
	}

	row.SharedTokens = min(t.seen.add(row.Blocks)*t.Block(), row.InputTokens)
	t.label(f, row)
	return row, nil
}

// replays reports whether a bundle's record was answered, counts, and is on the clock of the first that did.
func (t *traceReader) replays(f *fields) bool {
	plain := func(name string) string {
		s, _ := table.Plain(f.peek(name))
		return strings.ToLower(s)
	}
	if plain("status") != "ok" || plain("counted") == "false" {
		return false
	}

	pass := plain("repetition") + "/" + plain("attempt")
	t.pass = cmp.Or(t.pass, pass)
	return pass == t.pass
}

func (t *traceReader) readText(f *fields, row *Row) (err error) {
	if messages := f.take("messages"); messages != nil {
		row.Messages, err = f.messages("messages", f.nested(messages))
	} else if prompt := f.take(textNames...); prompt != nil {
		err = f.prompt(prompt, row)
	}

	switch hasText := row.Prompt != "" || row.Messages != nil; {
	case err != nil:
		return err
	case hasText && t.Scale != 0 && t.Scale != 1:
		return f.Errorf("the row has text, which cannot be scaled").WithHint("remove scale, or keep the text out, as in fields: { unsent: 'prompt' }")
	case hasText && t.written == 0 && t.kept > 0, !hasText && t.written > 0:
		return f.Errorf("some rows have text and others only a length; expected one kind").WithHint("keep the text out, as in fields: { unsent: 'prompt' }")
	case hasText:
		t.written++
	}
	return nil
}

// readShape reads and scales a row's lengths and hashes. A request that had failed has a length of zero.
func (t *traceReader) readShape(f *fields, row *Row) (usable bool, err error) {
	input, err := t.tokens(f, inputNames, "input_tokens")
	if err != nil {
		return false, err
	}
	output, err := t.tokens(f, outputNames, "output_tokens")
	if err != nil || input == 0 || output == 0 {
		return false, err
	}

	if output > 0 {
		row.OutputTokens = t.scaled(output)
	}
	if t.written > 0 {
		row.InputTokens = max(input, 0) // It serves only to fit the row.
		return true, nil
	}

	row.InputTokens = t.scaled(input)
	block := cmp.Or(t.BlockTokens, mooncakeBlock)
	row.Blocks, err = f.hashes(input, block)
	if row.Blocks != nil { // The prompt shrinks just as its blocks do, so each hash keeps its share.
		row.InputTokens = (input*t.Block() + block - 1) / block
	}
	if err == nil && max(row.InputTokens, row.OutputTokens) > maxTokens {
		err = f.Errorf("scaled, the row is past the limit of %d tokens", maxTokens)
	}
	return true, err
}

// tokens returns -1 for a length that a row with text leaves out.
func (t *traceReader) tokens(f *fields, names []string, ours string) (int, error) {
	name, value := f.takeNamed(names)
	switch {
	case (value == nil || f.Absent(value)) && t.written > 0:
		return -1, nil
	case value == nil && t.count > 1:
		return 0, f.Errorf("the row has no %s", ours).WithHint("fill it in, or remove the row")
	case value == nil:
		return 0, f.Errorf("the row has no %s", ours).WithHint(traceHint)
	}

	n, err := f.Number(value)
	switch {
	case err != nil:
		return 0, f.Errorf("%s %w", name, err)
	case n < 0 || n > maxTokens || n != math.Trunc(n):
		return 0, f.Errorf("%s is no whole number from 0 to %d", name, maxTokens)
	}
	return int(n), nil
}

// takeNamed is take, with the name of the column that it found.
func (f *fields) takeNamed(names []string) (tag string, value json.RawMessage) {
	for _, name := range names {
		if i := slices.IndexFunc(f.left, func(x field) bool { return x.folded == name }); i >= 0 {
			tag = f.left[i].tag
			return tag, f.take(name)
		}
	}
	return "", nil
}

// hashes reads those of a prompt's blocks. The last block may be short, and have none.
func (f *fields) hashes(tokens, block int) ([]uint64, error) {
	list := f.nested(f.take("hashids"))
	if list == nil {
		return nil, nil
	}
	if list[0] != '[' {
		return nil, f.Errorf("hash_ids is %s; expected a list", table.Kind(list)).WithHint("write it in JSON, as [0, 1, 2]")
	}

	var hashes []uint64
	for i, item := range table.Elements(list) {
		id, ok := table.Plain(item)
		if !ok {
			return nil, f.Errorf("hash_ids[%d] is %s; expected a number or text", i, table.Kind(item))
		}
		hashes = append(hashes, hashOf(id))
	}

	if n, blocks := len(hashes), (tokens+block-1)/block; n > blocks || n > 0 && n < tokens/block {
		return nil, f.Errorf("hash_ids has %d hashes, and %d tokens are %d blocks of %d", n, tokens, blocks, block).
			WithHint("set block_tokens to the size of the trace's blocks")
	}
	return hashes, nil
}

// fit applies the rule for a row past the context, and reports whether it is sent. A cut
// shortens the prompt first, but not below half of the context.
func (t *traceReader) fit(row *Row) bool {
	fits := t.Context == 0 || row.InputTokens+row.OutputTokens <= t.Context
	if t.written > 0 {
		row.InputTokens = 0
	}

	switch {
	case fits:
		return true
	case !t.Trace.Cut || t.written > 0: // Text cannot be cut without a tokenizer.
		t.Skipped++
		return false
	}

	t.TraceCounts.Cut++
	row.InputTokens = min(row.InputTokens, max(t.Context-row.OutputTokens, t.Context/2))
	row.OutputTokens = min(row.OutputTokens, t.Context-row.InputTokens)
	row.Blocks = row.Blocks[:min(len(row.Blocks), (row.InputTokens+t.Block()-1)/t.Block())]
	return true
}

// label gives a row its session, and the tags that the study lists.
func (t *traceReader) label(f *fields, row *Row) {
	session, _ := table.Plain(f.take(sessionNames...))
	row.Session = strings.TrimSpace(session)
	if len(row.Session) > maxID || row.Session != "" && t.file.Private {
		sum := sha256.Sum256([]byte(row.Session))
		row.Session = hex.EncodeToString(sum[:16])
	}

	f.left = slices.DeleteFunc(f.left, func(x field) bool { return !t.listed[x.folded] })
	for _, x := range f.left {
		t.tagged[x.folded] = true
	}
	t.keepRest(f, row)
	row.Extra = nil
}
