package attest

import (
	"bytes"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
)

// OutputDigest returns the digest of an outcome's files: of their listing in
// sha256sum's format, sorted, with paths relative to steps/ID/N. So it depends
// on neither the id nor the attempt. A plan's file, which an outcome names only
// when it left nothing, takes no part.
func OutputDigest(files []File) digest.Digest {
	own := make([]File, 0, len(files))
	for _, f := range files {
		if name, ok := inAttempt(f.Path); ok {
			own = append(own, File{name, f.Digest})
		}
	}
	slices.SortFunc(own, byPath)
	return digest.FromBytes(formatListing(own))
}

func byPath(a, b File) int { return strings.Compare(a.Path, b.Path) }

func formatListing(files []File) []byte {
	var out bytes.Buffer
	for _, f := range files {
		out.WriteString(strings.TrimPrefix(string(f.Digest), sha256Prefix))
		out.WriteString("  ")
		out.WriteString(f.Path)
		out.WriteByte('\n')
	}
	return out.Bytes()
}

// parseListing only splits the lines; the grammar judges what is in them.
func parseListing(path string, data []byte) ([]File, *Fault) {
	if bytes.Count(data, []byte("\n")) > MaxBundleFiles {
		return nil, tooManyFiles(path)
	}
	var files []File
	for line := range strings.Lines(string(data)) {
		line, ended := strings.CutSuffix(line, "\n")
		hex, name, split := strings.Cut(line, "  ")
		if !ended || !split {
			return nil, faultf(Malformed, path, "line %d is not a hash, two spaces, a path and a line feed", len(files)+1)
		}
		files = append(files, File{name, digest.Digest(sha256Prefix + hex)})
	}
	if len(files) == 0 {
		return nil, faultf(Malformed, path, "the listing is empty")
	}
	return files, nil
}
