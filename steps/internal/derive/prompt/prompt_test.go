package prompt

import (
	"slices"
	"testing"

	"github.com/study-tool/study/steps"
)

func TestAMessageShowsWhatAServerReadsOfIt(t *testing.T) {
	for given, want := range map[string]steps.Message{
		`[{"role": "user", "content": "real", "_content": "other", "Content": "other", "_type": 1}]`:        {Role: "user", Content: "real"},
		`[{"role": "user", "content": [{"type": "text", "text": "real", "TEXT": "other"}]}]`:                {Role: "user", Content: "real"},
		`[{"role": "assistant", "tool_calls": [{"function": {"name": "add", "arguments": "{\"x\": 1}"}}]}]`: {Role: "assistant", Content: `add({"x": 1})`},
		`[{"type": "function_call", "name": "add", "arguments": "{}"}]`:                                     {Role: "function_call", Content: "add({})"},
	} {
		if got := Messages([]byte(given)); !slices.Equal(got, []steps.Message{want}) {
			t.Errorf("%s is shown as %q, want %q", given, got, want)
		}
	}
}
