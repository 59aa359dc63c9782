package runner

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/internal/build"
	"github.com/study-tool/study/internal/dirs"
	"github.com/study-tool/study/internal/hash"
	"github.com/study-tool/study/internal/resolve"
)

// thisTool names the running build of study.
var thisTool = sync.OnceValues(func() (attest.Tool, error) {
	path, err := os.Executable()
	if err != nil {
		return attest.Tool{}, err
	}
	// Reading the whole program would cost a short run more than its steps do.
	sum, err := hash.Cache{Dir: filepath.Join(dirs.Cache(), resolve.HashesDir), Any: true}.Read(context.Background(), path)
	return attest.Tool{Version: build.Version(), Digest: sum.Digest}, err
})
