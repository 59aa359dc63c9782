package runner

import (
	"os"
	"sync"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/internal/build"
	"github.com/study-tool/study/internal/hash"
)

// thisTool names the running build of study.
var thisTool = sync.OnceValues(func() (attest.Tool, error) {
	path, err := os.Executable()
	if err != nil {
		return attest.Tool{}, err
	}
	d, _, err := hash.File(path)
	return attest.Tool{Version: build.Version(), Digest: d}, err
})
