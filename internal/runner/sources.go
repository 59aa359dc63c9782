package runner

import (
	"bytes"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/study-tool/study/dsl"
	"github.com/study-tool/study/internal/fault"
)

// checkSources refuses a local source that takes in what belongs to the run, as
// s.dir('.') easily does. It covers steps that are not due, since the bundle
// stores their inputs too.
func (r *run) checkSources() (faults []error) {
	seen := map[string]bool{}
	for _, id := range r.view.Order {
		step := r.view.Plan.Steps[id]
		for field, source := range step.Sources() {
			key := source.Path + "\x00" + source.Digest.String()
			if (source.Type != dsl.SourceFile && source.Type != dsl.SourceDir) || seen[key] {
				continue
			}
			seen[key] = true
			if name := signingKeyIn(source, r.Inputs.Path(source)); name != "" {
				faults = append(faults, fault.New(fault.Invalid, "steps.%s.%s: %s is a signing key, which no container or bundle may hold", id, field, name).
					WithHint("keep the key elsewhere, or name only what the step needs"))
			}
			// The paths in another bundle's plan are not this machine's.
			own := r.Study.Dir != "" && (step.Serve == nil || step.Serve.Origin == nil)
			if own && source.Type == dsl.SourceDir && liesIn(r.Dir, r.Study.Dir, source.Path) {
				faults = append(faults, fault.New(fault.Invalid, "steps.%s.%s: the folder %q holds the run's own, so the run would change it", id, field, source.Path).
					WithHint("name only what the step needs, or keep the bundle elsewhere with --dir"))
			}
		}
	}
	return faults
}

// signingKeyIn names a private key, as `study keygen` and cosign write them,
// among the files of a source that lies at root.
func signingKeyIn(source *dsl.Source, root string) string {
	for _, name := range slices.Sorted(maps.Keys(filesOf(source))) {
		written := path.Join(source.Path, name)
		if root != "" && path.Ext(written) == ".key" && isSigningKey(filepath.Join(root, filepath.FromSlash(name))) {
			return written
		}
	}
	return ""
}

func isSigningKey(file string) bool {
	f, err := os.Open(file)
	if err != nil {
		return false // Then no step can read it either.
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 64))
	return bytes.Contains(head, []byte("SIGSTORE PRIVATE KEY")) || bytes.Contains(head, []byte("COSIGN PRIVATE KEY"))
}

// liesIn reports whether dir, which need not exist, is within the folder that a
// study in base has written as folder.
func liesIn(dir, base, folder string) bool {
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(base, folder)
	}
	outer, err := os.Stat(folder)
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && os.SameFile(info, outer) {
			return true
		}
	}
	return false
}
