// Package temp makes temporary files and folders. Failing to is the machine's fault,
// and says nothing about a study or a bundle.
package temp

import (
	"errors"
	"os"

	"github.com/study-tool/study/internal/base/fault"
)

// ErrUnusable is in the chain of every error of this package.
var ErrUnusable = errors.New("the temporary folder cannot be used")

// Dir makes a folder for the caller to remove. Its name says what it is for.
func Dir(purpose string) (string, error) {
	dir, err := os.MkdirTemp("", "study-"+purpose+"-")
	return dir, blame(err)
}

// File makes a file that lives while it is open, so that a kill leaves nothing.
func File(purpose string) (*os.File, error) {
	f, err := os.CreateTemp("", "study-"+purpose+"-")
	if err != nil {
		return nil, blame(err)
	}
	_ = os.Remove(f.Name()) // It serves just as well with a name.
	return f, nil
}

func blame(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Machine, "%w: %w", ErrUnusable, err).WithHint("set TMPDIR to a folder that you can write")
}
