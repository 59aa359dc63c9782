package runner_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/study-tool/study/internal/run/runner"
	"github.com/study-tool/study/internal/testing/e2e"
)

// Each step has a server of its own, which notes its starts in a file, but for the two that share one.
const restarting = `local s = import 'study.libsonnet';
local server(id) = s.serve({
  image: s.pack(['sh', 'mockserver']),
  command: ['sh', '-c', 'echo >> %s/' + id + '; exec mockserver -port {port}'],
});
local m(id, fields) = s.measure({ server: 'at-' + id, suite: 'rows.jsonl', warmup: 0, repetitions: 3 } + fields);
s.study({ name: 'r', steps: { ['at-' + id]: server(id) for id in ['cold', 'warm', 'asked', 'shared'] } + {
  cold: m('cold', {}),
  warm: m('warm', { cache: 'warm' }),
  asked: m('asked', { fresh: 'repetition' }),
  shared: m('shared', { fresh: 'never' }),
  later: m('shared', { fresh: 'never', after: 'shared' }),
} })`

func TestAPlanCountsTheStartsThatARunMakes(t *testing.T) {
	t.Parallel()
	u := e2e.NewUser(t)
	notes := t.TempDir()
	u.Env = append(u.Env, "STUDY_RUNTIME=host")
	u.Write("study.jsonnet", fmt.Sprintf(restarting, notes))
	u.Write("rows.jsonl", suite(2))

	type starts struct {
		n      int
		atMost bool
	}
	want := map[string]starts{"cold": {3, true}, "warm": {1, false}, "asked": {3, false}, "shared": {1, true}, "later": {1, true}}
	foreseen := map[string]starts{}
	for _, step := range e2e.JSON[struct{ Steps []runner.Foreseen }](u.Study(0, "plan", "study.jsonnet", "--json")).Steps {
		if step.Cost != nil {
			foreseen[step.ID] = starts{step.Cost.ServerStarts, step.Cost.StartsAtMost}
		}
	}
	if !maps.Equal(foreseen, want) {
		t.Errorf("the plan has the starts %v, want %v", foreseen, want)
	}
	u.Study(0, "plan", "study.jsonnet").Says("up to 3")

	u.Study(0, "run", "study.jsonnet")
	for _, id := range []string{"cold", "warm", "asked", "shared"} {
		noted, err := os.ReadFile(filepath.Join(notes, id))
		if made := strings.Count(string(noted), "\n"); err != nil || made != want[id].n {
			t.Errorf("the server of %s started %d times, want %d (%v)", id, made, want[id].n, err)
		}
	}
}
