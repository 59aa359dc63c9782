package benchmarks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/study-tool/study/internal/testing/e2e"
	"github.com/study-tool/study/internal/testing/mock"
	"github.com/study-tool/study/internal/testing/mock/mocktest"
)

const (
	requests = 10_000
	streams  = 64
	chunks   = 256
	floorEnv = "STUDY_BENCH_FLOOR"
)

// tokenizer is what the peers need to make up prompts; no weights are loaded.
var tokenizer = cmp.Or(os.Getenv("STUDY_BENCH_TOKENIZER"), "HuggingFaceTB/SmolLM2-135M-Instruct")

// TestMain doubles as the floor, so that it is a process like the others.
func TestMain(m *testing.M) {
	if url := os.Getenv(floorEnv); url != "" {
		if err := drainOf(url, mocktest.ChatBody).HTTP(); err != nil {
			panic(err)
		}
		return
	}
	m.Run()
}

func drainOf(url string, bodies ...string) mocktest.Drain {
	return mocktest.Drain{URL: url, Requests: requests, Streams: streams, Bodies: bodies}
}

const load = `local s = import 'study.libsonnet';
function(url, streams) s.study({ name: 'load', steps: {
  model: s.endpoint(url),
  load: s.measure({ server: 'model', suite: %s, concurrency: streams }),
} })`

// ours returns the cost of a whole signed run of n requests, key and all.
func ours(b *testing.B, url string, n, streams int) func() cost {
	return oursInTurns(b, url, n, 1, streams)
}

// oursInTurns is [ours] where the requests are sessions of so many turns.
func oursInTurns(b *testing.B, url string, n, turns, streams int) func() cost {
	return oursOf(b, url, "'rows.jsonl'", rows(n/turns, turns), n, streams)
}

// oursOf is [ours] for a suite, in Jsonnet, that makes n requests of the file rows.jsonl.
func oursOf(b *testing.B, url, suite, file string, n, streams int) func() cost {
	u := e2e.NewUser(b)
	run := func(n int) cost {
		c := measure(b, u.Command("run", "study.jsonnet", "-V", "url="+url, "-V", fmt.Sprint("streams=", streams), "--runtime", "host", "--dir", "out"))
		if got := e2e.JSON[struct{ Requests, Failed int }](u.Study(0, "show", "out", "load")); got.Requests != n || got.Failed != 0 {
			b.Fatalf("the run recorded %+v", got)
		}
		if err := os.RemoveAll(u.Path("out")); err != nil {
			b.Fatal(err)
		}
		return c
	}
	u.Write("study.jsonnet", fmt.Sprintf(load, "'rows.jsonl'"))
	u.Write("rows.jsonl", rows(1, 1))
	run(1) // Makes the key, and packs study's image.
	u.Write("study.jsonnet", fmt.Sprintf(load, suite))
	u.Write("rows.jsonl", file)
	return func() cost { return run(n) }
}

func rows(n, turns int) string {
	var rows strings.Builder
	for i := range n {
		prompt := fmt.Sprintf(`"row %d"`, i)
		if turns == 1 {
			fmt.Fprintf(&rows, "{\"prompt\": %s}\n", prompt)
		} else {
			fmt.Fprintf(&rows, "{\"turns\": [%s]}\n", strings.Repeat(prompt+", ", turns-1)+prompt)
		}
	}
	return rows.String()
}

// peers gives each tool's arguments for n requests to the server at root.
var peers = []struct {
	name string
	args func(root, n string) []string
}{
	{"vllm", func(root, n string) []string {
		return []string{"bench", "serve", "--backend", "openai-chat", "--base-url", root, "--endpoint", "/v1/chat/completions", "--model", "mock",
			"--tokenizer", tokenizer, "--dataset-name", "random", "--random-input-len", "8", "--random-output-len", fmt.Sprint(chunks),
			"--num-prompts", n, "--max-concurrency", fmt.Sprint(streams), "--disable-tqdm"}
	}},
	{"guidellm", func(root, n string) []string {
		return []string{"run", "--backend", "kind=openai_http,target=" + root, "--profile", fmt.Sprint("kind=concurrent,streams=", streams),
			"--constraint", "kind=max_requests,count=" + n, "--data", fmt.Sprint("kind=synthetic_text,prompt_tokens=8,output_tokens=", chunks),
			"--tokenizer", "kind=huggingface_auto,model=" + tokenizer, "--disable-console"}
	}},
	{"aiperf", func(root, n string) []string {
		return []string{"profile", "--url", root, "--model", "mock", "--endpoint-type", "chat", "--streaming", "--tokenizer", tokenizer,
			"--isl", "8", "--osl", fmt.Sprint(chunks), "--request-count", n, "--concurrency", fmt.Sprint(streams),
			"--use-server-token-count", "--ui-type", "none", "--no-gpu-telemetry", "--no-server-metrics"}
	}},
}

func answered(b *testing.B, root string) int {
	reply, err := http.Get(root + "/stats")
	if err != nil {
		b.Fatal(err)
	}
	defer reply.Body.Close()
	var stats mock.Stats
	if err := json.NewDecoder(reply.Body).Decode(&stats); err != nil {
		b.Fatal(err)
	}
	return int(stats.Tokens) / chunks
}

// BenchmarkClient runs the floor, study and its peers against one mock that
// answers at once. The peers take minutes, so $STUDY_BENCH_PEER_REQUESTS can
// give them fewer requests; their figures are then for that number.
func BenchmarkClient(b *testing.B) {
	url := mocktest.Start(b, "-chunks", fmt.Sprint(chunks))
	root := strings.TrimSuffix(url, "/v1")
	var floor float64
	report := func(b *testing.B, n, times int, run func() cost) {
		var costs []cost
		for range times {
			before := answered(b, root)
			c := run()
			if got := answered(b, root) - before; got < n {
				b.Fatalf("the mock sent %d replies' worth of chunks, want %d:\n%s", got, n, c.output)
			}
			costs = append(costs, c)
		}
		slices.SortFunc(costs, func(x, y cost) int { return cmp.Compare(x.cpu, y.cpu) })
		middle := costs[times/2]
		floor = cmp.Or(floor, middle.cpu.Seconds())
		b.ReportMetric(float64(n), "requests")
		middle.report(b)
		if n == requests {
			b.ReportMetric(middle.cpu.Seconds()/floor, "x-floor")
		}
	}
	b.Run("floor", func(b *testing.B) {
		report(b, requests, 5, func() cost {
			cmd := exec.Command(os.Args[0])
			cmd.Env = []string{floorEnv + "=" + url}
			return measure(b, cmd)
		})
	})
	b.Run("study", func(b *testing.B) { report(b, requests, 5, ours(b, url, requests, streams)) })
	n, _ := strconv.Atoi(os.Getenv("STUDY_BENCH_PEER_REQUESTS"))
	n = cmp.Or(n, requests)
	for _, p := range peers {
		b.Run(p.name, func(b *testing.B) {
			report(b, n, 1, func() cost { return measure(b, peer(b, b.TempDir(), p.name, p.args(root, fmt.Sprint(n))...)) })
		})
	}
}

// BenchmarkOverhead sets the CPU time of a whole run beside that of a client which parses nothing, and
// whose start is not counted. In a session each turn holds the replies before it, for that client too.
func BenchmarkOverhead(b *testing.B) {
	url := mocktest.Start(b, "-chunks", fmt.Sprint(chunks))
	exchange := `{"role":"user","content":"row 1"},{"role":"assistant","content":"` + strings.Repeat(" cat", chunks) + `"},`
	for _, turns := range []int{1, 5} {
		b.Run(fmt.Sprint("turns=", turns), func(b *testing.B) {
			drain := drainOf(url)
			for before := range turns {
				drain.Bodies = append(drain.Bodies, strings.Replace(mocktest.ChatBody, "[", "["+strings.Repeat(exchange, before), 1))
			}
			run := oursInTurns(b, url, requests, turns, streams)

			var sockets, runs, ratios []float64
			for b.Loop() {
				var err error
				socket := mocktest.CPUOf(func() { err = drain.Socket() })
				if err != nil {
					b.Fatal(err)
				}
				whole := run().cpu.Seconds()
				sockets = append(sockets, socket)
				runs = append(runs, whole)
				ratios = append(ratios, whole/socket)
			}
			b.ReportMetric(median(sockets), "socket-cpu-s")
			b.ReportMetric(median(runs), "cpu-s")
			b.ReportMetric(median(ratios), "x-socket")
		})
	}
}

// BenchmarkMemory shows that a run's memory does not follow its requests, and
// that 4,096 streams can be open at once.
func BenchmarkMemory(b *testing.B) {
	for _, c := range []struct {
		requests, streams int
		flags             string
	}{
		{140_000, streams, "-chunks 16"},
		{300_000, streams, "-chunks 16"}, // the most that a run's report reads
		{1_000_000, streams, "-chunks 16"},
		{4_200_000, streams, "-chunks 16"},
		{8192, 4096, "-chunks 32 -gap 100ms"},
	} {
		b.Run(fmt.Sprintf("requests=%d,streams=%d", c.requests, c.streams), func(b *testing.B) {
			ours(b, mocktest.Start(b, strings.Fields(c.flags)...), c.requests, c.streams)().report(b)
		})
	}
}

// BenchmarkTraceMemory replays 20,000 rows a second, each with a block that all share, one that eight do, and two of its own.
func BenchmarkTraceMemory(b *testing.B) {
	for _, n := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint("rows=", n), func(b *testing.B) {
			var trace strings.Builder
			for i := range n {
				fmt.Fprintf(&trace, `{"time_us":%d,"input_tokens":64,"output_tokens":4,"hash_ids":[0,"g%d","a%d","b%[3]d"]}`+"\n", 50*i, i/8, i)
			}
			oursOf(b, mocktest.Start(b), "s.trace({ file: s.file('rows.jsonl'), block_tokens: 16 })", trace.String(), n, streams)().report(b)
		})
	}
}
