// Package embedded runs containers with runc's libcontainer, compiled into the
// program. It needs no daemon, no root and no subordinate ids.
//
// [Open] runs the program again as a supervisor, which lives in a mount
// namespace of its own and, for an ordinary user, a user namespace. There it may
// mount overlays, seal the program for libcontainer without copying it, and let
// one container join another's network. Importing this package is enough for the
// program to serve these re-executions.
package embedded

import (
	"context"

	"github.com/study-tool/study/sandbox"
)

// Open starts the runtime with its state under stateDir, after sweeping away
// what dead runs left there. It fails off Linux, in a build without cgo, and
// where the kernel refuses the caller namespaces.
func Open(ctx context.Context, stateDir string) (sandbox.Runtime, error) {
	return open(ctx, stateDir)
}
