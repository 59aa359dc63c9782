package study_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/study-tool/study/"

// upper lists the internal packages that may import the exported ones. Every
// other package under internal/ is a leaf.
var upper = []string{
	"archive", "bench", "diff", "doctor", "e2e", "examples", "history", "identity", "keys", "node", "prepare", "recompute",
	"report", "reproduce", "resolve", "runner", "runtimes", "scaffold", "screen", "slurm", "worker",
}

func isLeaf(pkg string) bool {
	parts := strings.Split(pkg, "/")
	return parts[0] == "schemas" || (parts[0] == "internal" && !slices.Contains(upper, parts[1]))
}

// mayImport holds the rules of docs/architecture.md.
func mayImport(from, to string) bool {
	top := func(pkg string) string { return strings.Split(pkg, "/")[0] }
	switch {
	case top(to) == "cmd":
		return false
	case isLeaf(to):
		return true
	case isLeaf(from):
		return false
	case top(from) == "steps":
		return top(to) == "steps" || to == "dsl" || to == "sandbox"
	case slices.Contains([]string{"dsl", "sandbox", "attest"}, top(from)):
		return top(to) == top(from)
	}
	return true
}

func TestRulesRefuseWhatTheyShould(t *testing.T) {
	for _, pair := range [][2]string{
		{"dsl", "sandbox"}, {"attest", "dsl"}, {"sandbox/podman", "steps"}, {"steps/measure", "sandbox/podman"},
		{"steps/analyze", "attest"}, {"internal/stats", "dsl"}, {"schemas", "dsl"}, {"dsl", "internal/runner"},
	} {
		if mayImport(pair[0], pair[1]) {
			t.Errorf("%s may import %s", pair[0], pair[1])
		}
	}
}

func TestImports(t *testing.T) {
	// These pull in C libraries, which would break a plain `go install`.
	banned := []string{"podman/v5/pkg/bindings/", "podman/v5/pkg/specgen"}
	checked := 0
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && (entry.Name()[0] == '.' || slices.Contains([]string{"testdata", "bin", "runs", "dist"}, entry.Name())) {
			return filepath.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if slices.ContainsFunc(banned, func(b string) bool { return strings.Contains(imported, b) }) {
				t.Errorf("%s imports %s, which needs C libraries", path, imported)
			}
			if to, ours := strings.CutPrefix(imported, module); ours {
				if checked++; !mayImport(filepath.ToSlash(filepath.Dir(path)), to) {
					t.Errorf("%s may not import %s", path, to)
				}
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}
