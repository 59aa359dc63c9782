package terminal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/study-tool/study/internal/base/text"
	"github.com/study-tool/study/internal/bundle/sample"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/record"
)

// Asked returns a sample's prompt as labelled texts, which are not yet safe to print.
func Asked(s *sample.Sample) []steps.Message {
	parts := slices.Clone(s.Messages)
	if parts == nil && s.Prompt != nil {
		parts = []steps.Message{{Role: "prompt", Content: *s.Prompt}}
	}
	for i, choice := range s.Choices {
		parts = append(parts, steps.Message{Role: "choice " + strconv.Itoa(i), Content: choice})
	}
	return parts
}

// Replied is [Asked] for what came back.
func Replied(s *sample.Sample) (parts []steps.Message) {
	add := func(label, content string) {
		if content != "" {
			parts = append(parts, steps.Message{Role: label, Content: content})
		}
	}

	add("reasoning", s.Reasoning)
	if s.Reply != nil {
		add("reply", *s.Reply)
	}
	for _, call := range s.ToolCalls {
		add("tool call", call.Name+"("+call.Arguments+")")
	}
	for _, question := range slices.Sorted(maps.Keys(s.Answers)) {
		add("reply", question+": "+answer(s.Answers[question]))
	}
	add("error", s.Error)
	return parts
}

func answer(a record.Answer) string {
	if a.Probability != nil {
		return "yes with probability " + Number(a.Probability)
	}
	if p, ok := a.Probabilities[a.Choice]; ok {
		return a.Choice + " with probability " + Number(&p)
	}
	return a.Choice
}

// Scored is [Asked] for the key, and for what each scorer read and gave.
func Scored(s *sample.Sample) (parts []steps.Message) {
	if s.Key != nil {
		parts = append(parts, steps.Message{Role: "key", Content: *s.Key})
	}

	for _, name := range slices.Sorted(maps.Keys(s.Scores)) {
		said := name + " = " + strconv.FormatFloat(s.Scores[name], 'g', 4, 64)
		if read, looked := s.Extracted[name]; read != nil {
			said += "; extracted: " + *read
		} else if looked {
			said += "; no answer to extract"
		}
		parts = append(parts, steps.Message{Role: "score", Content: said})
	}
	return parts
}

// Marks names what stands against a sample.
func Marks(s *sample.Sample) (marks []string) {
	if s.Status != record.OK {
		marks = append(marks, "failed")
	}
	if s.Wrong {
		marks = append(marks, "wrong")
	}
	if s.CutOff {
		marks = append(marks, "cut off")
	}
	return marks
}

// Took words a sample's times and counts of tokens.
func Took(s *sample.Sample) string {
	said := make([]string, 0, 9)
	time := func(figure, words string, ms *float64) {
		switch {
		case ms == nil:
		case slices.Contains(s.Withheld, figure):
			said = append(said, words+" "+Number(ms)+" ms (withheld from the result)")
		default:
			said = append(said, words+" "+Number(ms)+" ms")
		}
	}
	tokens := func(words string, n *int) {
		if n != nil && (*n > 0 || words != "cached") {
			said = append(said, strconv.Itoa(*n)+" "+words)
		}
	}

	if s.Start != nil {
		said = append(said, "sent at "+Number(new(*s.Start/1000))+" s")
	}
	time("ttft_ms", "first token", s.TTFT)
	time("e2e_ms", "whole", s.E2E)
	for i, ms := range []float64{s.Queue, s.Prefill, s.Decode} {
		if ms > 0 {
			time("", []string{"queue", "prefill", "decode"}[i], &ms)
		}
	}
	tokens("tokens in", s.PromptTokens)
	tokens("cached", s.CachedTokens)
	tokens("tokens out", s.CompletionTokens)
	return strings.Join(said, ", ")
}

// SampleName is a sample's id, with its repetition and its place in a session.
func SampleName(s *sample.Sample) string {
	name := s.ID
	if s.Repetition > 1 {
		name += fmt.Sprintf(", repetition %d", s.Repetition)
	}
	if s.Turn > 0 {
		name += ", turn " + strconv.Itoa(s.Turn)
	}
	if s.Session != "" {
		name += ", session " + s.Session
	}
	return name
}

// Transcript words samples one after another. Of a conversation that goes on, it gives only what is new.
type Transcript struct {
	// Other names the step that samples are compared with.
	Other string
	last  *sample.Sample
}

// Next returns the lines of a sample.
func (t *Transcript) Next(s *sample.Sample) string {
	var out strings.Builder
	out.WriteString(text.Clean(strings.Join(append([]string{"== " + SampleName(s)}, Marks(s)...), "  ")) + "\n")

	var tags []string
	for _, name := range slices.Sorted(maps.Keys(s.Tags)) {
		tags = append(tags, name+"="+s.Tags[name])
	}
	asked := Asked(s)
	if said := t.alreadySaid(s); said > 0 {
		asked = slices.Replace(asked, 0, said, steps.Message{Content: "(goes on from above)"})
	}
	writeParts(&out, slices.Concat(asked, Replied(s), Scored(s), []steps.Message{
		{Role: "times", Content: Took(s)}, {Role: "tags", Content: strings.Join(tags, ", ")},
	}))

	if other := s.Other; other != nil {
		heading := "-- " + t.Other + " differs in " + strings.Join(s.Differs, " and ")
		out.WriteString(strings.Join(append([]string{heading}, Marks(other)...), "  ") + "\n")
		if slices.Contains(s.Differs, "prompt") {
			writeParts(&out, Asked(other))
		}
		writeParts(&out, slices.Concat(Replied(other), Scored(other), []steps.Message{{Role: "times", Content: Took(other)}}))
	}

	t.last = s
	return out.String() + "\n"
}

// alreadySaid counts the opening messages that the last sample showed: all its own, and then its reply.
func (t *Transcript) alreadySaid(s *sample.Sample) int {
	if t.last == nil || t.last.Session != s.Session {
		return 0
	}

	before := Asked(t.last)
	n := len(before)
	sameText := func(a, b steps.Message) bool { return a.Content == b.Content }
	if n == 0 || n >= len(s.Messages) || !slices.EqualFunc(before, s.Messages[:n], sameText) {
		return 0
	}
	if s.Messages[n].Content == *cmp.Or(t.last.Reply, new("")) {
		n++
	}
	return n
}

// writeParts indents every line of a text, so that none can pass for a label or a heading.
func writeParts(out *strings.Builder, parts []steps.Message) {
	const width = 10
	for _, p := range parts {
		if p.Content != "" {
			lines := strings.ReplaceAll(text.CleanLines(p.Content), "\n", "\n"+strings.Repeat(" ", width+3))
			fmt.Fprintf(out, "  %-*s %s\n", width, text.Clean(p.Role), lines)
		}
	}
}
