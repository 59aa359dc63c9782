package serve

import (
	"github.com/study-tool/study/steps/engine"
)

const addProgram = "add it to the programs of s.pack, or use an image that has it"

// commonCauses are those of any engine: of CUDA, PyTorch, Python and the loader.
var commonCauses = []engine.Cause{
	{
		Pattern: `(?:CUDA|HIP) out of memory\. Tried to allocate ([\d.]+ \w+)\. GPU (\d+) has a total capacity of ([\d.]+ \w+) of which ([\d.]+ \w+) is free`,
		Text:    "needs $1 more on GPU $2, which has $4 of $3 free",
		Hint:    "lower context or slots, use smaller weights, or add gpus",
	},
	{
		Pattern: `error: unrecognized arguments: (.*)`,
		Text:    "the engine does not know $1",
		Hint:    "check the names in options against this version's --help",
	},
	{
		Pattern: `error: argument (\S+): (.*)`,
		Text:    "the engine refused $1: $2",
		Hint:    "check that value in options",
	},
	{
		Pattern: `Model architectures \[(.*?)\] are not supported`,
		Text:    "this version does not support the architecture $1",
		Hint:    "use a newer image",
	},
	{ // Before any other library that is missing: the driver's come with a GPU, and are never packed.
		Pattern: `Found no NVIDIA driver|No CUDA GPUs are available|lib(?:cuda|nvidia-[\w-]+)\.so[.\d]*: cannot open`,
		Text:    "the engine needs a GPU and sees none",
		Hint:    "set gpus on the step, or use a build for the CPU",
	},
	{
		Pattern: `error while loading shared libraries: ([^:\s]+)`,
		Text:    "the library $1 is not in the image",
		Hint:    "add it to the paths of s.pack, or use an image that has it",
	},
	{
		Pattern: `MKL FATAL ERROR: [Cc]annot load (\S+?)\.?(?:\s|$)`,
		Text:    "the library $1, which MKL loads late, is not in the image",
		Hint:    "add the libmkl_* files to the paths of s.pack",
	},
	{
		Pattern: `child_exception_type\(.*\n.*No such file or directory: '([^']+)'`,
		Text:    "the engine runs $1, which is not in the image",
		Hint:    addProgram,
	},
	{
		Pattern: `sh: (?:line )?\d+: (\S+): (?:command )?not found\n(?s:.*)CalledProcessError`,
		Text:    "the engine runs $1, which is not in the image",
		Hint:    addProgram,
	},
	{
		Pattern: `No working C\+\+ compiler found`,
		Text:    "PyTorch compiles code while it runs, and the image has no C++ compiler",
		Hint:    "use an image that has g++, or set env.TORCH_COMPILE_DISABLE to '1'",
	},
	{
		Pattern: `Failed to find C compiler|Python\.h: No such file`,
		Text:    "Triton compiles code while it runs, and the image lacks a C compiler or Python's headers",
		Hint:    "install gcc and Python's headers (apt install gcc python3-dev); s.pack then brings them",
	},
	{
		Pattern: `Could not find nvcc`,
		Text:    "FlashInfer compiles code while it runs, and the image has no nvcc",
		Hint:    "install the CUDA toolkit, which s.pack then brings, or set env.VLLM_USE_FLASHINFER_SAMPLER to '0'",
	},
	{
		Pattern: `CUDA driver version is insufficient|NVIDIA driver on your system is too old`,
		Text:    "the host's GPU driver is too old for this image",
		Hint:    "update the driver, or use an image for an older CUDA",
	},
	{
		Pattern: `(?i)address already in use|couldn't bind HTTP server socket`,
		Text:    "the port is taken",
		Hint:    "stop what listens there, or set another port",
	},
	{
		Pattern: `error downloading or loading vocab file`,
		Text:    "the engine tried to download the vocabulary of gpt-oss, and a server has no network",
		Hint: "add files: {'vocab/o200k_base.tiktoken': s.url('https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken')} " +
			"and env: {TIKTOKEN_ENCODINGS_BASE: '/in/vocab'}",
	},
	{
		Pattern: `host='openaipublic\.blob\.core\.windows\.net'.* with url: /\S*?([\w.]+) `,
		Text:    "tiktoken tried to download $1, and a server has no network",
		Hint:    "load it once with TIKTOKEN_CACHE_DIR set to a folder; give that folder in files, and its path under /in in env.TIKTOKEN_CACHE_DIR",
	},
	{
		Pattern: `Max retries reached\. Download failed|FLASHINFER_NO_DOWNLOAD is set|Failed to get checksums\.txt from`,
		Text:    "FlashInfer tried to download its kernels, and a server has no network",
		Hint:    "install flashinfer-cubin, of the same version as flashinfer-python, in the image",
	},
	{
		Pattern: `Read-only file system: '([^']+)'`,
		Text:    "the engine writes to $1, which is read-only",
		Hint:    "point it below /tmp, through env or options, or set writable: true",
	},
	{
		Pattern: `LocalEntryNotFoundError|OfflineModeIsEnabled|couldn't connect to 'https://huggingface\.co'`,
		Text:    "the engine tried to download something, and a server has no network",
		Hint:    "give it what it needs as s.huggingface(…), in model or files",
	},
	{
		Pattern: `(?:Error|Exception)\b.*(?:Temporary failure in name resolution|Name or service not known|Network is unreachable|Could not resolve host)`,
		Text:    "the engine tried to reach another machine, and a server has no network",
		Hint:    "its log says what it asked for; give it that in files, as s.url(…)",
	},
	{
		Pattern: `(?m)No module named '?([\w.]+)'?\s*\z`,
		Text:    "the module $1 is not in the image",
		Hint:    "check that the image holds this engine",
	},
}
