package report

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/study-tool/study/internal/testing/e2e"
)

const twoServers = `local s = import 'study.libsonnet';
local plain = s.serve({ image: s.pack(['mockserver']), command: ['mockserver', '-port', '{port}'], env: { SHARED: 'same' } });
local m(server) = s.measure({ server: server, suite: 'rows.jsonl' });
s.study({ name: 't', steps: {
  plain: plain,
  tuned: plain { env+: { MODE: 'ZmFzdA==', TOKEN: s.secret('TOKEN') } },
  a: m('plain'),
  b: m('tuned'),
} })`

func TestServersShowWhatSetsThemApart(t *testing.T) {
	t.Parallel()
	const secret = "a-long-private-value"
	u := e2e.NewUser(t)
	u.Env = append(u.Env, "STUDY_RUNTIME=host", "TOKEN="+secret)
	u.Write("study.jsonnet", twoServers)
	u.Write("rows.jsonl", `{"prompt": "q"}`)
	u.Study(0, "run", "study.jsonnet", "--dir", "b")

	html, err := os.ReadFile(filepath.Join(u.Dir, "b", "report.html"))
	must(t, err)
	parse(t, string(html)).section("Provenance").says("MODE=ZmFzdA==, TOKEN tuned").lacks("SHARED", "-port", secret)
}
