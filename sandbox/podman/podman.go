// Package podman runs containers through Podman's API.
//
// [Open] starts a service of its own with its own store and settings, so it
// neither sees nor disturbs the user's containers, and no containers.conf can
// add a mount or a variable. Images run from their unpacked root; nothing is
// loaded into Podman.
package podman

import (
	"context"

	"github.com/study-tool/study/sandbox"
)

// Open starts Podman with its state under stateDir, after sweeping away what
// dead runs left there. It fails unless Podman can really create a container.
func Open(ctx context.Context, stateDir string) (sandbox.Runtime, error) {
	return open(ctx, stateDir)
}
