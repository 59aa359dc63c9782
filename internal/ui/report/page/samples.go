package page

import (
	"bytes"
	_ "embed" // For the script.
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/study-tool/study/internal/base/text"
)

//go:embed samples.js
var samplesScript string

// MaxSampleBytes is the size that a page's samples stay under. It comes on top of [MaxBytes].
const MaxSampleBytes = 4_500_000

// A text is cut to the first of these lengths at which all the samples fit. At the last, the later samples are left out.
var sampleChars = []int{20_000, 5000, 2000, 1000}

// The most parts and tags that a sample shows.
const (
	maxParts = 60
	maxTags  = 20
)

// Samples is a browser of requests and their replies. A page has at most one, and Markdown none.
type Samples struct {
	Steps []SampleStep
	// Rows has first those that can least be spared.
	Rows []Sample

	encoded *encodedSamples
}

// SampleStep counts all of a step's samples, whether or not they are among the rows.
type SampleStep struct {
	Name string `json:"name"`
	// Flag is a warning, and Note says what is not shown.
	Flag string `json:"flag"`
	Note string `json:"note"`
	// Counts is by mark, and has all of them under "all".
	Counts map[string]int `json:"counts"`
	// Against has, for each step, the requests that both have, and those that differ at all or in score.
	Against [][3]int `json:"against"`
}

// Sample is one request.
type Sample struct {
	// Step is an index of the steps, and Order the place among that step's sends.
	Step, Order int
	// Name is the same for the same request in any step.
	Name string
	// Session is the same for the turns of one conversation, or "".
	Session string
	Marks   []string
	// Differs has a digit for each step: 1 for another reply, and 2 more for another score.
	Differs string
	// MS is how long it took, or negative. Times is that and more in words.
	MS    float64
	Times string
	Tags  map[string]string

	Asked, Replied, Scored []Part
}

// Part is a text under its label.
type Part struct{ Label, Text string }

// storedSample is a [Sample] as the script reads it. Each text is an index of the table of
// texts, since prompts repeat from step to step, and messages from turn to turn.
type storedSample struct {
	Step    int      `json:"step"`
	Order   int      `json:"order"`
	Name    string   `json:"name"`
	Session string   `json:"session,omitempty"`
	Marks   []string `json:"marks,omitempty"`
	Differs string   `json:"differs"`
	MS      float64  `json:"ms"`
	Times   string   `json:"times"`
	Tags    [][2]int `json:"tags,omitempty"`
	Asked   [][2]int `json:"asked,omitempty"`
	Replied [][2]int `json:"replied,omitempty"`
	Scored  [][2]int `json:"scored,omitempty"`
}

// jsonList is the inside of a JSON array. It holds no <, and so cannot end the element that it stands in.
type jsonList struct{ bytes.Buffer }

func (l *jsonList) add(value any) {
	if l.Len() > 0 {
		l.WriteByte(',')
	}
	_ = json.NewEncoder(l).Encode(value) // All that is given has only strings and finite numbers.
	l.Truncate(l.Len() - len("\n"))
}

// textTable holds each text once, cut to a length.
type textTable struct {
	chars  int
	places map[string]int
	texts  jsonList
	// longest is the bytes of the longest text, before it was cut.
	longest int
}

func (t *textTable) add(s string) int {
	place, known := t.places[s]
	if !known {
		place = len(t.places)
		t.places[s] = place
		t.longest = max(t.longest, len(s))
		t.texts.add(text.CleanLines(cutMiddle(s, t.chars)))
	}
	return place
}

func (t *textTable) parts(parts []Part) (stored [][2]int) {
	if more := len(parts) - maxParts; more > 0 {
		gap := Part{"", fmt.Sprintf("[%d messages are left out]", more)}
		parts = append([]Part{parts[0], gap}, parts[more+1:]...)
	}
	stored = make([][2]int, 0, len(parts))
	for _, p := range parts {
		stored = append(stored, [2]int{t.add(text.Excerpt(p.Label, 40)), t.add(p.Text)})
	}
	return stored
}

// cutMiddle keeps both ends, since a prompt ends with its question and a reply with its answer.
func cutMiddle(s string, chars int) string {
	if len(s) <= chars {
		return s
	}
	runes := []rune(s)
	if len(runes) <= chars+100 {
		return s
	}
	return string(runes[:chars/2]) + "\n[" + strconv.Itoa(len(runes)-chars) + " characters are left out]\n" + string(runes[len(runes)-chars/2:])
}

// encodedSamples is the data for the script.
type encodedSamples struct {
	steps, texts, rows []byte
	// longest is 0 unless rows are left out. It is then the length of the longest
	// text that was met: only a cut below that can make room.
	longest int
}

func (s *Samples) encode(chars int) *encodedSamples {
	const usualRow, usualTexts = 300, 2000
	table := &textTable{chars: chars, places: make(map[string]int, 2*len(s.Rows))}
	table.texts.Grow(min(usualTexts*len(s.Rows), MaxSampleBytes))
	var rows jsonList
	rows.Grow(usualRow * len(s.Rows))

	e := new(encodedSamples)
	for _, r := range s.Rows {
		stored := &storedSample{
			Step: r.Step, Order: r.Order, Name: text.Clean(r.Name), Session: text.Clean(r.Session),
			Marks: r.Marks, Differs: r.Differs, MS: r.MS, Times: text.Clean(r.Times),
		}
		stored.Tags = table.parts(first(sortedParts(r.Tags), maxTags))
		stored.Asked = table.parts(r.Asked)
		stored.Replied = table.parts(r.Replied)
		stored.Scored = table.parts(r.Scored)

		rows.add(stored)
		if rows.Len()+table.texts.Len() >= MaxSampleBytes {
			e.longest = table.longest
			break
		}
		e.texts = table.texts.Bytes()
		e.rows = rows.Bytes()
	}

	var steps jsonList
	for _, step := range s.Steps {
		step.Name = text.Clean(step.Name)
		step.Note = text.Excerpt(step.Note, maxChars)
		steps.add(step)
	}
	e.steps = steps.Bytes()
	return e
}

func sortedParts(tags map[string]string) []Part {
	parts := make([]Part, 0, len(tags))
	for name, value := range tags {
		parts = append(parts, Part{name, value})
	}
	slices.SortFunc(parts, func(a, b Part) int { return strings.Compare(a.Label, b.Label) })
	return parts
}

// samplesForm is filled by the script.
const samplesForm = `<div id="samples" hidden><div class="filters">
<label>Step<select name="step"></select></label>
<label>Compare with<select name="other"></select></label>
<label>Show<select name="show"></select></label>
<label>Tag<select name="tag"></select></label>
<label>Order<select name="order"><option value="sent">as sent</option><option value="slowest">slowest first</option></select></label>
<label class="wide">Search<input name="search" type="search" autocomplete="off" placeholder="id, prompt, reply or key"></label>
</div><p class="notice quiet" role="status"></p><div class="list"></div><button name="more" type="button">Show more</button></div>
<noscript><p>Browsing samples takes this page's script. study samples prints them.</p></noscript>`

// usualRest is more than most pages have after their samples, so that those need not be moved.
const usualRest = 256 << 10

func (s *Samples) html(w *writer) {
	if s.encoded == nil {
		for _, chars := range sampleChars {
			if s.encoded == nil || chars < s.encoded.longest {
				s.encoded = s.encode(chars)
			}
		}
	}

	e := s.encoded
	size := len(e.steps) + len(e.texts) + len(e.rows)
	w.apart += size
	w.out = slices.Grow(w.out, size+len(samplesScript)+usualRest)
	w.raw(samplesForm, `<script type="application/json" id="samples-data">`)
	w.out = append(append(w.out, `{"steps":[`...), e.steps...)
	w.out = append(append(w.out, `],"texts":[`...), e.texts...)
	w.out = append(append(w.out, `],"rows":[`...), e.rows...)
	w.raw("]}</script><script>", samplesScript, "</script>")
}

func (*Samples) markdown(*writer) {}
