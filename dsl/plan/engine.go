package plan

import (
	"cmp"
	"fmt"

	"github.com/study-tool/study/dsl/internal/catalog"
)

// The built-in engines.
const (
	EngineLlamaCpp = "llamacpp"
	EngineVLLM     = "vllm"
	EngineSGLang   = "sglang"
	EngineCommand  = "command" // s.serve
	EnginePython   = "python"
	EngineEndpoint = "endpoint"
)

// Engine is what the language knows of one way to serve a model.
type Engine struct {
	// Name is a [Serve] step's engine, and the library's function: s.NAME({…}).
	Name string
	// Description is one sentence, for the library's comment.
	Description string
	// Weights says that model is required and is a source, as for s.llamacpp.
	// Otherwise the engine has the fields of s.serve.
	Weights bool
	// Image is the default image; without one a study must give its own.
	// GPUImage, if set, is the default for a server with GPUs.
	Image, GPUImage string
	// VendorImages take the place of those for GPUs that are not NVIDIA's, by the
	// vendor's name in CDI.
	VendorImages map[string]VendorImage
	// Port, if set, is the default port.
	Port int
	// listensOn is the port of a built-in engine, which a plan leaves unsaid.
	listensOn int
}

// VendorImage is an engine's image for one vendor's GPUs. Where its makers keep no
// tag that follows their releases, Ref is empty and Pattern shows what to write.
type VendorImage struct{ Ref, Pattern string }

const (
	vendorAMD   = "amd.com"
	vendorIntel = "intel.com"
)

var engines = map[string]Engine{
	EngineLlamaCpp: {
		Name:      EngineLlamaCpp,
		listensOn: 8080,
		Weights:   true,
		Image:     "ghcr.io/ggml-org/llama.cpp:server",
		// The plain image would run on the CPU without a word.
		GPUImage: "ghcr.io/ggml-org/llama.cpp:server-cuda",
		VendorImages: map[string]VendorImage{
			vendorAMD:   {Ref: "ghcr.io/ggml-org/llama.cpp:server-rocm"},
			vendorIntel: {Ref: "ghcr.io/ggml-org/llama.cpp:server-intel"},
		},
	},
	EngineVLLM: {
		Name:      EngineVLLM,
		listensOn: 8000,
		Weights:   true,
		Image:     "docker.io/vllm/vllm-openai:latest",
		VendorImages: map[string]VendorImage{
			vendorAMD:   {Ref: "docker.io/vllm/vllm-openai-rocm:latest"},
			vendorIntel: {Ref: "docker.io/vllm/vllm-openai-xpu:latest"},
		},
	},
	EngineSGLang: {
		Name:      EngineSGLang,
		listensOn: 30000,
		Weights:   true,
		Image:     "docker.io/lmsysorg/sglang:latest",
		VendorImages: map[string]VendorImage{
			vendorAMD:   {Pattern: "docker.io/lmsysorg/sglang:vVERSION-rocmNNN-mi30x, or -mi35x, as suits the card"},
			vendorIntel: {Pattern: "docker.io/lmsysorg/sglang:vVERSION-xpu"},
		},
	},
	EngineCommand:  {Name: EngineCommand, Port: 8000},
	EnginePython:   {Name: EnginePython},
	EngineEndpoint: {Name: EngineEndpoint},
}

// RegisterEngine adds an engine to the language. It is for a package's init, and
// panics if the name is taken, as those of the built-in engines are.
func RegisterEngine(engine Engine) {
	if HasEngine(engine.Name) {
		panic(fmt.Sprintf("the engine %q is registered twice", engine.Name))
	}
	catalog.AddEngine(engine.Name, engine.Description, engine.Weights)
	engines[engine.Name] = engine
}

// EngineNamed returns what the language knows of an engine, or the zero value.
func EngineNamed(name string) Engine { return engines[name] }

// HasEngine reports whether the language has an engine of that name.
func HasEngine(name string) bool {
	_, known := engines[name]
	return known
}

// IsEndpoint reports whether the server is already running elsewhere, so that
// nothing starts or restarts it. A nil server is none.
func (s *Serve) IsEndpoint() bool { return s != nil && s.Engine == EngineEndpoint }

// TakesWeights reports whether the server's engine loads a model that the study names.
func (s *Serve) TakesWeights() bool { return engines[s.Engine].Weights }

// UsualImage returns the default image of the server's engine, for its GPUs.
func (s *Serve) UsualImage() string { return engines[s.Engine].imageFor(s.GPUs > 0) }

// imageFor returns the default image of a server with or without GPUs, or "" if there is none.
func (e Engine) imageFor(gpus bool) string {
	if gpus {
		return cmp.Or(e.GPUImage, e.Image)
	}
	return e.Image
}

// VendorImages returns the default images of the server's engine for other makers' GPUs.
func (s *Serve) VendorImages() map[string]VendorImage { return EngineNamed(s.Engine).VendorImages }

// ListensOn returns the server's port, where it is not moved to a free one.
func (s *Serve) ListensOn() int { return cmp.Or(s.Port, engines[s.Engine].listensOn, 8000) }
