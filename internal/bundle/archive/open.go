// Package archive packs a bundle into one file or OCI artifact, and unpacks a
// stranger's.
//
// [Export] gives the same bytes for the same bundle. [Open] takes any of the
// forms and returns a folder; it proves nothing, so verify what it returns.
package archive

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/internal/base/dirs"
	"github.com/study-tool/study/internal/base/fault"
	"github.com/study-tool/study/internal/base/temp"
	"github.com/study-tool/study/internal/base/text"
)

const (
	registryPrefix = "oci://"
	layoutPrefix   = "oci:"

	sealName  = "seal.sigstore.json"
	ledgerDir = "ledger"
)

// Refusal is the error for an archive that no bundle could have come from. Its
// code is one of attest's, so that it can be reported with Verify's faults.
type Refusal struct {
	attest.Fault
}

func (r *Refusal) Error() string { return r.String() }

func refuse(code, path, format string, args ...any) error {
	return &Refusal{attest.Fault{
		Code: code, Path: text.Excerpt(path, attest.MaxPathBytes), Message: text.Excerpt(fmt.Sprintf(format, args...), attest.MaxPathBytes),
	}}
}

// Open returns the folder of the bundle at pathOrRef: a folder, a tar archive
// (plain, gzip or zstd, whatever its name), an OCI layout, or
// oci://REGISTRY/REPOSITORY:TAG. Only the last uses the network.
//
// A bundle's own folder is returned as it is. The others are unpacked into a
// private folder that cleanup removes; cleanup is never nil.
func Open(ctx context.Context, pathOrRef string) (dir string, cleanup func(), err error) {
	cleanup = func() {}
	packed, err := source(ctx, pathOrRef)
	if err != nil {
		return "", cleanup, err
	} else if packed == nil {
		return pathOrRef, cleanup, nil
	}
	defer packed.Close()
	dir, remove, err := scratch(ctx)
	if err != nil {
		return "", cleanup, err
	}
	most := bundleLimits
	most.packed = packedSize(packed)
	if err := unpack(ctx, packed, dir, most); err != nil {
		remove()
		return "", cleanup, fmt.Errorf("%s: %w", pathOrRef, err)
	}
	return findBundle(dir), remove, nil
}

// source returns nil for a folder that is not an OCI layout.
func source(ctx context.Context, pathOrRef string) (io.ReadCloser, error) {
	if ref, ok := strings.CutPrefix(pathOrRef, registryPrefix); ok {
		return pull(ctx, ref)
	}
	if layout, ok := strings.CutPrefix(pathOrRef, layoutPrefix); ok && !exists(pathOrRef) {
		return readLayout(layout)
	}
	info, err := os.Stat(pathOrRef)
	switch {
	case err != nil:
		return nil, fault.New(fault.Invalid, "no bundle: %w", err).
			WithHint("name a run's folder, an archive, or oci://REGISTRY/REPOSITORY:TAG")
	case !info.IsDir():
		return os.Open(pathOrRef)
	case !isBundle(pathOrRef) && exists(filepath.Join(pathOrRef, layoutMarker)):
		return readLayout(pathOrRef)
	}
	return nil, nil
}

// scratch prefers the cache: /tmp is often small or in memory, and the cache
// is swept of what a killed process leaves.
func scratch(ctx context.Context) (dir string, remove func(), err error) {
	if stage, err := dirs.NewStage(ctx, filepath.Join(dirs.Cache(), "bundles")); err == nil {
		return stage.Dir, func() { _ = stage.Close() }, nil
	}
	dir, err = temp.Dir("bundle")
	return dir, func() { _ = os.RemoveAll(dir) }, err
}

// findBundle looks inside folders that hold just one other, as `tar cf A runs/NAME` leaves.
func findBundle(dir string) string {
	for inner := dir; ; {
		if isBundle(inner) {
			return inner
		}
		entries, err := os.ReadDir(inner)
		if err != nil || len(entries) != 1 || !entries[0].IsDir() {
			return dir
		}
		inner = filepath.Join(inner, entries[0].Name())
	}
}

func isBundle(dir string) bool {
	return exists(filepath.Join(dir, sealName)) || exists(filepath.Join(dir, ledgerDir, "000001.sigstore.json"))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// cancellable stops a long copy once its context ends.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}
