package record

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/study-tool/study/internal/base/table"
)

// optional is a field of a [Record] that is left out where it is zero.
type optional struct {
	name string
	value
	// printedOnly marks a name that a user's own file may well use for something else.
	// It is imported from a row that has an attempt, as printed ones do, and is a tag in any other.
	printedOnly bool
	// zeroIsValue says that zero means none, not unknown, so that a table shows it.
	zeroIsValue bool
}

// optionals lists them all. A line here is all that it takes to store, read, print and import another.
var optionals = []optional{
	{name: "late", zeroIsValue: true, value: timeValue(func(r *Record) *time.Duration { return &r.Late })},
	{name: "shared_reads", zeroIsValue: true, value: countValue(func(r *Record) *int { return &r.SharedReads })},
	{name: "clock", value: textValue(func(r *Record) *string { return &r.Clock })},
	{name: "unshared_tokens", value: countValue(func(r *Record) *int { return &r.UnsharedTokens })},
	{name: "reasoning_tokens", value: countValue(func(r *Record) *int { return &r.ReasoningTokens })},
	{name: "hidden_tokens", value: countValue(func(r *Record) *int { return &r.HiddenTokens })},
	{name: "logprob", value: numberValue(func(r *Record) *float64 { return &r.Logprob })},
	{name: "scored_tokens", value: countValue(func(r *Record) *int { return &r.ScoredTokens })},
	{name: "top_tokens", value: countValue(func(r *Record) *int { return &r.TopTokens })},
	{name: "reply_bytes", value: countValue(func(r *Record) *int { return &r.ReplyBytes })},
	{name: "first_chunk_bytes", value: countValue(func(r *Record) *int { return &r.FirstChunkBytes })},
	{name: "largest_chunk_bytes", value: countValue(func(r *Record) *int { return &r.LargestChunkBytes })},
	{name: "prompt_words", value: countValue(func(r *Record) *int { return &r.PromptWords })},
	{name: "error_kind", value: textValue(func(r *Record) *string { return &r.ErrorKind })},
	{name: "retries", zeroIsValue: true, value: countValue(func(r *Record) *int { return &r.Retries })},
	{name: "retry_wait", zeroIsValue: true, value: timeValue(func(r *Record) *time.Duration { return &r.RetryWait })},
	{name: "retry_log", value: textValue(func(r *Record) *string { return &r.RetryLog })},
	{name: "queue", value: timeValue(func(r *Record) *time.Duration { return &r.Queue })},
	{name: "prefill", value: timeValue(func(r *Record) *time.Duration { return &r.Prefill })},
	{name: "decode", value: timeValue(func(r *Record) *time.Duration { return &r.Decode })},
	{name: "draft_tokens", value: countValue(func(r *Record) *int { return &r.DraftTokens })},
	{name: "accepted_tokens", value: countValue(func(r *Record) *int { return &r.AcceptedTokens })},
	{name: "session", printedOnly: true, value: textValue(func(r *Record) *string { return &r.Session })},
	{name: "turn", printedOnly: true, value: countValue(func(r *Record) *int { return &r.Turn })},
	{name: "turns", printedOnly: true, value: countValue(func(r *Record) *int { return &r.Turns })},
	{name: "planned_tokens", printedOnly: true, value: countValue(func(r *Record) *int { return &r.PlannedTokens })},
	{name: "sent_at", printedOnly: true, value: dateValue(func(r *Record) *time.Time { return &r.SentAt })},
	{name: "request_id", printedOnly: true, value: uniqueValue{func(r *Record) *string { return &r.RequestID }}},
	{name: "token_ids", printedOnly: true, value: tokenIDsValue{}},
	{name: "tool_calls", printedOnly: true, value: toolCallsValue{}},
}

// value is how one type of optional field is written and read.
type value interface {
	isSet(*Record) bool
	inRange(*Record) bool
	// appendPrinted adds the JSON of the printed form.
	appendPrinted([]byte, *Record) []byte
	// decode reads the stored form, which followed key.
	decode(d *decoder, key []byte)
	// parse reads a user's value.
	parse(*imported, json.RawMessage) error
	appendHeader([]byte, *Record) []byte
	readHeader(*headerReader)
}

// storedKeys holds the index of each field under the keys that a stored line may give it.
var storedKeys = func() map[string]int {
	keys := map[string]int{}
	for i, f := range optionals {
		switch f.value.(type) {
		case timeValue:
			keys[f.name+"_us"] = i
			keys[f.name+"_ns"] = i
		case dateValue:
			keys[f.name+"_us"] = i
		default:
			keys[f.name] = i
		}
	}
	return keys
}()

// column is the field's name in the printed forms.
func (f optional) column() string {
	if _, ok := f.value.(timeValue); ok {
		return f.name + "_ms"
	}
	return f.name
}

// appendStored adds a field that is set to a stored line.
func (f *optional) appendStored(b []byte, r *Record) []byte {
	b = append(append(b, `,"`...), f.name...)
	switch v := f.value.(type) {
	case timeValue:
		return appendTime(b, "", *v(r))
	case dateValue:
		return v.appendStored(append(b, `_us":`...), r)
	}
	return f.appendPrinted(append(b, `":`...), r)
}

// appendMember adds the field to a printed line, if it is set.
func (f optional) appendMember(b []byte, r *Record) []byte {
	if !f.isSet(r) {
		return b
	}
	return f.appendPrinted(append(appendString(append(b, ','), f.column()), ':'), r)
}

func (f optional) cell(r *Record) string {
	if !f.isSet(r) && !f.zeroIsValue {
		return ""
	}

	printed := f.appendPrinted(nil, r)
	var s string
	if json.Unmarshal(printed, &s) == nil {
		return TextCell(s)
	}
	return jsonCell(printed)
}

// optionalColumns holds each field by its folded name in a user's file.
var optionalColumns = func() map[string]optional {
	columns := map[string]optional{}
	for _, f := range optionals {
		columns[table.Fold(f.column())] = f
	}
	return columns
}()

// optional takes a field of a user's row that [imported.field] does not know.
func (in *imported) optional(field table.Field, folded string) error {
	f, known := optionalColumns[folded]
	if !known || in.format1 && !columnOfFormat1(folded) || f.printedOnly && !hasAttempt(in.row) {
		in.others = append(in.others, field)
		return nil
	}
	return f.parse(in, field.Value)
}

func hasAttempt(row *table.Row) bool {
	return slices.ContainsFunc(row.Fields, func(f table.Field) bool { return table.Fold(f.Name) == "attempt" })
}
