package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/study-tool/study/dsl"
)

func TestWhichLogIsFollowed(t *testing.T) {
	dir := t.TempDir()
	for _, attempt := range []string{"model/9", "model/10", "kit/1"} {
		if err := os.MkdirAll(filepath.Join(dir, "steps", attempt), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	steps := map[string]*dsl.Step{
		"model": {Serve: &dsl.Serve{}}, "solo": {Measure: &dsl.Measure{Server: "model"}}, "kit": {Run: &dsl.Run{}}, "analysis": {Analyze: &dsl.Analyze{}},
	}
	for _, c := range []struct {
		id    string
		blind bool
		want  string
	}{
		{"solo", true, "/steps/model/10/log"},
		{"model", false, "/steps/model/10/log"},
		{"kit", false, "/steps/kit/1/log"},
		{"kit", true, ""},
		{"analysis", false, ""},
	} {
		if got := strings.TrimPrefix(logToFollow(&dsl.Plan{Steps: steps, Blind: c.blind}, dir, c.id), dir); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
