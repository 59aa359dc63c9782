package attest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// memorySigner skips scrypt, which would take most of the tests' time.
func memorySigner(t testing.TB) *Signer {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	signer, err := newSigner("test", key)
	check(t, err)
	return signer
}

// run writes a bundle as a study's runner does.
type run struct {
	t      testing.TB
	dir    string
	signer *Signer
	*Ledger
}

func newRun(t testing.TB, signer *Signer) *run {
	t.Helper()
	r := &run{t: t, dir: filepath.Join(t.TempDir(), "bundle"), signer: signer}
	return r.reopen()
}

func (r *run) open() (*Ledger, error) {
	return OpenLedger(r.dir, r.signer.Public(), func() (*Signer, error) { return r.signer, nil })
}

func (r *run) reopen() *run {
	r.t.Helper()
	var err error
	r.Ledger, err = r.open()
	check(r.t, err)
	return r
}

// clone copies the bundle for a test to damage.
func (r *run) clone(t testing.TB) *run {
	t.Helper()
	c := &run{t: t, dir: filepath.Join(t.TempDir(), "bundle"), signer: r.signer}
	check(t, os.CopyFS(c.dir, os.DirFS(r.dir)))
	return c.reopen()
}

func (r *run) path(name string) string { return filepath.Join(r.dir, name) }

func (r *run) write(name, content string) {
	r.t.Helper()
	check(r.t, os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	check(r.t, os.WriteFile(r.path(name), []byte(content), 0o644))
}

func (r *run) read(name string) string {
	r.t.Helper()
	data, err := os.ReadFile(r.path(name))
	check(r.t, err)
	return string(data)
}

func (r *run) remove(name string) {
	r.t.Helper()
	check(r.t, os.RemoveAll(r.path(name)))
}

func (r *run) hash(folder string) []File {
	r.t.Helper()
	files, err := HashFiles(context.Background(), r.dir, folder)
	check(r.t, err)
	return files
}

func (r *run) add(e *Entry) *Entry {
	r.t.Helper()
	check(r.t, r.Append(context.Background(), e))
	return e
}

var (
	testTool     = Tool{Version: "v1.0.0", Digest: digest.FromString("study")}
	testIdentity = digest.FromString("identity")
)

func (r *run) planEntry(number int) *Entry {
	r.write(planFolder(number)+"/plan.json", fmt.Sprintf("{\n  \"name\": \"test %d\"\n}\n", number))
	return &Entry{Files: r.hash(planFolder(number)), Plan: &Plan{Number: number, Name: "test", Tool: testTool}}
}

func startEntry(step string, attempt, plan int) *Entry {
	return &Entry{Start: &Start{
		Attempt: Attempt{step, attempt}, Plan: plan, Kind: "measure", Identity: testIdentity,
		Parts: map[string]string{"concurrency": "8"}, Tool: testTool,
	}}
}

func outcomeEntry(step string, attempt int, files []File) *Entry {
	return &Entry{Files: files, Outcome: &Outcome{
		Attempt: Attempt{step, attempt}, Identity: testIdentity, Status: Finished, Runtime: "podman", Hermetic: true,
		Images: map[string]digest.Digest{"study": digest.FromString("image")}, Tool: testTool,
	}}
}

// step runs the first attempt of a step that leaves the given names and contents.
func (r *run) step(id string, files ...string) *Entry {
	r.t.Helper()
	r.add(startEntry(id, 1, r.grammar.plan))
	folder := attemptFolder(Attempt{id, 1})
	for pair := range slices.Chunk(files, 2) {
		r.write(folder+"/"+pair[0], pair[1])
	}
	return r.add(outcomeEntry(id, 1, r.hash(folder)))
}

func (r *run) finish() *run {
	r.t.Helper()
	check(r.t, r.Seal(context.Background(), true))
	return r
}

// study writes five entries: a plan, then a start and an outcome for two steps.
func (r *run) study() *run {
	r.t.Helper()
	r.add(r.planEntry(1))
	r.step("solo", "log", "ready\n", "records-0000.jsonl.zst", "\x28\xb5\x2f\xfd\x00 replies", "live/guard.json", "{}\n", "result.json", "{\n  \"score\": 0.5\n}\n")
	r.step("gate", "result.json", "{\"pass\": true}\n")
	return r.finish()
}

// manyFiles writes an attempt's files, one more than a statement can name.
// They are hashed here, since syncing each would take long on some disks.
func (r *run) manyFiles(step string) []File {
	files := make([]File, maxSubjects+1)
	for i := range files {
		content := fmt.Sprint(i)
		files[i] = File{fmt.Sprintf("steps/%s/1/out/%04d.txt", step, i), digest.FromString(content)}
		r.write(files[i].Path, content)
	}
	return files
}

func (r *run) verify(policy *Policy) (*Bundle, []Fault) {
	r.t.Helper()
	if policy == nil {
		policy = TrustKeys(r.signer.Public())
	}
	b, faults, err := Verify(context.Background(), r.dir, policy)
	check(r.t, err)
	return b, faults
}

// expectFaults takes each as "code path".
func expectFaults(t testing.TB, faults []Fault, want ...string) {
	t.Helper()
	var got []string
	for _, f := range faults {
		got = append(got, strings.TrimSpace(f.Code+" "+f.Path))
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Fatalf("faults:\n got %q\nwant %q\n%v", got, want, faults)
	}
}

func (r *run) expect(want ...string) *Bundle {
	r.t.Helper()
	b, faults := r.verify(nil)
	expectFaults(r.t, faults, want...)
	return b
}

func (r *run) envelope(name string) *envelope {
	r.t.Helper()
	e, f := parseEnvelope(name, []byte(r.read(name)))
	if f != nil {
		r.t.Fatal(f)
	}
	return e
}

func (r *run) store(name string, e *envelope) {
	r.t.Helper()
	data, err := encode(e)
	check(r.t, err)
	r.write(name, string(data))
}

// resign signs a statement again with one replacement in it.
func (r *run) resign(name, old, replacement string) {
	r.t.Helper()
	payload := string(r.envelope(name).DSSE.Payload)
	if !strings.Contains(payload, old) {
		r.t.Fatalf("no %s in %s", old, payload)
	}
	e, err := r.signer.sign(context.Background(), []byte(strings.ReplaceAll(payload, old, replacement)))
	check(r.t, err)
	r.store(name, e)
}

// mend does what a dishonest holder of the key would after changing entry seq:
// it signs the rest of the chain and the seal again.
func (r *run) mend(seq int) {
	r.t.Helper()
	for ; seq <= len(r.entries); seq++ {
		next := entryPath(seq + 1)
		if seq == len(r.entries) {
			next = sealName
		}
		r.resign(next, r.entries[seq-1].Digest.Encoded(), digest.FromString(r.read(entryPath(seq))).Encoded())
	}
}

func (r *run) forge(seq int, old, replacement string) {
	r.t.Helper()
	r.resign(entryPath(seq), old, replacement)
	r.mend(seq)
}

// tamper changes a statement and leaves its signature as it was.
func (r *run) tamper(name, old, replacement string) {
	r.t.Helper()
	e := r.envelope(name)
	e.DSSE.Payload = []byte(strings.Replace(string(e.DSSE.Payload), old, replacement, 1))
	r.store(name, e)
}

// edit makes one replacement in a file as it is stored.
func (r *run) edit(name, old, replacement string) {
	r.t.Helper()
	r.write(name, strings.Replace(r.read(name), old, replacement, 1))
}
