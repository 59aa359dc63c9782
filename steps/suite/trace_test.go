package suite

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/study-tool/study/internal/base/fault"
	"github.com/study-tool/study/internal/testing/testenv"
)

const mooncakeRows = `{"timestamp": 0, "input_length": 1100, "output_length": 50, "hash_ids": [0, 1, 2]}
{"timestamp": 0, "input_length": 1024, "output_length": 3, "hash_ids": [0, 3]}
{"timestamp": 3000, "input_length": 1600, "output_length": 900, "hash_ids": [0, 1, 4, 5]}
`

func TestTraces(t *testing.T) {
	const azure = "TIMESTAMP,ContextTokens,GeneratedTokens\n"
	for name, c := range map[string]struct {
		content string
		trace   Trace
		fields  map[string]string
		// Each row is ID@TIME:INPUT(SHARED)+OUTPUT, and its session or prompt.
		want string
	}{
		"Mooncake": {content: mooncakeRows, want: "1@0s:1100(0)+50 2@0s:1024(512)+3 3@3s:1600(1024)+900"},
		"scaled":   {content: mooncakeRows, trace: Trace{Scale: 0.1}, want: "1@0s:110(0)+5 2@0s:102(51)+1 3@3s:160(102)+90"},
		"a range":  {content: mooncakeRows, trace: Trace{From: time.Second}, want: "3@3s:1600(0)+900"},
		"skipped":  {content: mooncakeRows, trace: Trace{Context: 1100}, want: "2@0s:1024(0)+3"},
		"cut":      {content: mooncakeRows, trace: Trace{Context: 1100, Cut: true}, want: "1@0s:1050(0)+50 2@0s:1024(512)+3 3@3s:550(550)+550"},
		"Azure":    {content: azure + "2023-11-16 18:15:46.6805900,374,44\n2023-11-16 18:15:50.9951690,396,109\n", want: "1@0s:374(0)+44 2@4.314579s:396(0)+109"},
		"zones":    {content: azure + "2024-05-12 00:00:00+00:00,5,6\n2024-05-12T02:00:01.5+02:00,7,8\n", want: "1@0s:5(0)+6 2@1.5s:7(0)+8"},
		"logs":     {content: azure + "2024/05/12 00:00:00,5,6\n12 May 2024 00:00:01,5,6\n12/May/2024:02:00:02 +0200,5,6\n", want: "1@0s:5(0)+6 2@1s:5(0)+6 3@2s:5(0)+6"},
		"BurstGPT": {
			content: "Timestamp,Session ID,Model,Request tokens,Response tokens,Total tokens\n5.0,s,GPT-4,472,18,490\n45,,GPT-4,9,0,9\n118,,ChatGPT,417,276,693\n",
			want:    "1@0s:472(0)+18s 3@1m53s:417(0)+276",
		},
		"newest first": {
			content: "time_s,input_tokens,output_tokens\n9,5,6\n8,5,6\n7,5,6\n6,5,6\n", trace: Trace{From: time.Second, To: 3 * time.Second},
			want: "2@2s:5(0)+6 3@1s:5(0)+6",
		},
		"any table": {
			content: "when;in;out\n1,5;10;2\n2;11;3\n", trace: Trace{TimeUnit: "s"},
			fields: map[string]string{"time": "when", "input_tokens": "in", "output_tokens": "out"}, want: "1@0s:10(0)+2 2@500ms:11(0)+3",
		},
		"text": {content: `{"time_ms":4,"prompt":"a"}` + "\n" + `{"time_ms":6,"prompt":"b","output_tokens":9}`, want: "1@0s:0(0)+0a 2@2ms:0(0)+9b"},
		"records": {
			content: `{"id":"b","repetition":1,"attempt":1,"status":"ok","text":"x","start_ms":30,"late_ms":10,"prompt_tokens":8,"completion_tokens":2}
{"id":"c","repetition":1,"attempt":1,"status":"error","start_ms":40}
{"id":"a","repetition":1,"attempt":1,"status":"ok","text":"x","start_ms":0,"prompt_tokens":9,"completion_tokens":7}
{"id":"a","repetition":2,"attempt":1,"status":"ok","text":"x","start_ms":0,"prompt_tokens":9,"completion_tokens":7}`,
			want: "1@0s:8(0)+2 3@-20ms:9(0)+7",
		},
	} {
		rows, err := read(t, c.content, Options{Trace: &c.trace, Fields: c.fields})
		var got []string
		for _, r := range rows {
			got = append(got, fmt.Sprintf("%s@%v:%d(%d)+%d%s%s", r.ID, r.At, r.InputTokens, r.SharedTokens, r.OutputTokens, r.Session, r.Prompt))
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, %v\nwant %s", name, got, err, c.want)
		}
	}
}

func TestABadTraceIsRefusedWithItsLine(t *testing.T) {
	for row, want := range map[string]string{
		`{"timestamp":4000,"input_length":-5,"output_length":1}`:                  "line 4: input_length is no whole number",
		`{"timestamp":4000,"input_length":"many","output_length":1}`:              `line 4: input_length is "many"; expected a number`,
		`{"timestamp":4000,"input_length":5}`:                                     "line 4: the row has no output_tokens",
		`{"input_length":5,"output_length":1}`:                                    "line 4: the row has no time",
		`{"timestamp":"soon","input_length":5,"output_length":1}`:                 `line 4: timestamp is "soon"`,
		`{"timestamp":4.5,"input_length":5,"output_length":1}`:                    "line 4: timestamp is a number, and nothing says of what unit",
		`{"timestamp":1e18,"input_length":5,"output_length":1}`:                   "line 4: timestamp is over ten years",
		`{"timestamp":"2024-01-01 00:00:00","input_length":5,"output_length":1}`:  "line 4: timestamp is a date in some rows",
		`{"timestamp":4000,"input_length":32,"output_length":1,"hash_ids":[7,8]}`: "line 4: hash_ids has 2 hashes, and 32 tokens are 1 blocks of 512",
		`{"timestamp":"01/02/2024 00:00:00","input_length":5,"output_length":1}`:  "line 4: timestamp is no date that can be read in one way only",
		`{"timestamp":4000,"prompt":"hello"}`:                                     "line 4: some rows have text",
	} {
		_, err := read(t, mooncakeRows+row, Options{Trace: new(Trace)})
		if err == nil || fault.CodeOf(err) != fault.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", row, err, want)
		}
	}
}

func TestATraceIsNotGuessedAt(t *testing.T) {
	_, err := read(t, "timestamp,input_length,output_length\n1700000000,100,10\n", Options{Trace: new(Trace)})
	if err == nil || !strings.Contains(err.Error(), "nothing says of what unit") {
		t.Errorf("seconds in some of Mooncake's columns: %v", err)
	}

	const modelled = "time_s,input_tokens,output_tokens,Model\n0,100,10,a\n"
	if rows, err := read(t, modelled, Options{Trace: new(Trace), Tags: []string{"model"}}); err != nil || rows[0].Tags["model"] != "a" {
		t.Errorf("a tag: %v, %v", rows, err)
	}
	if _, err := read(t, modelled, Options{Trace: new(Trace), Tags: []string{"modell"}}); err == nil || !strings.Contains(err.Error(), `tags names "modell"`) {
		t.Errorf("a misspelt tag: %v", err)
	}
}

func TestTheMooncakeSamplesReuse(t *testing.T) {
	var lengths Lengths
	_, err := EachTraced(testenv.Data(t, "traces/mooncake_conversation.jsonl"), Options{Trace: new(Trace)}, func(row *Row) error {
		lengths.Add(row)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintf("%d rows, %.4f", lengths.Sessions, *lengths.SharedShare()); got != "1168 rows, 0.2356" {
		t.Error(got)
	}
}
