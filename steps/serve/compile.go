package serve

import (
	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/steps"
)

// Compiles reports whether a server that study starts gets a compile cache. Any program
// on a GPU may, since the driver itself compiles kernels that were not built for the card.
func Compiles(s *plan.Serve) bool {
	if s.CompileCache != nil {
		return *s.CompileCache
	}
	return s.GPUs > 0 || steps.TraitsOf(s.Engine).Compiles
}

// CacheEnv returns the variables that put compilers' caches under dir. vLLM, SGLang,
// FlashInfer, DeepGEMM, TileLang and CUDA go by the first three; Inductor and CuTe would use /tmp.
// Inductor moves Triton's cache, if it is not named, only on a start that compiles: the next would miss it.
// vLLM hashes some of these paths, so dir must be the same at each start.
func CacheEnv(dir string) map[string]string {
	return map[string]string{
		"HOME":                    dir,
		"XDG_CACHE_HOME":          dir + "/.cache",
		"XDG_CONFIG_HOME":         dir + "/.config",
		"TORCHINDUCTOR_CACHE_DIR": dir + "/.cache/inductor",
		"CUTE_DSL_CACHE_DIR":      dir + "/.cache/cute",
		"TRITON_CACHE_DIR":        dir + "/.cache/triton",
	}
}

// SelfWriters are the Python packages that write into their own folders, so that a server
// whose image has one needs a writable layer. FlashInfer links headers into this one.
var SelfWriters = []string{"flashinfer_cubin"}
