package serve_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/steps/internal/servetest"
	"github.com/study-tool/study/steps/serve"
)

func TestDiagnose(t *testing.T) {
	generic := strings.Repeat("  File \"core.py\", line 1, in run\n", 5000) + "RuntimeError: Engine core initialization failed. See root cause above.\n"
	const ulimit = "(APIServer pid=1) WARNING 12-25 20:48:16 [system_utils.py:255] This can cause fd limit errors like `OSError: [Errno 24] Too many open files`.\n"
	const core = "(EngineCore pid=27) ERROR 12-25 20:48:57 [core.py:1510] "
	const llamaExits = "0.00.402.141 E cmn  common_init_: failed to create context\n0.00.403.149 E srv  server_run_i: exiting due to model loading error\n"
	for _, tt := range []struct{ log, cause, hint string }{
		{ulimit + core + "KeyError: 'rope'\n" + generic, "KeyError: 'rope'", "log"},
		{"WARNING 12-25 Failed to import: libcuda.so.1: cannot open\na.py:3: UserWarning: ImportError: x\nKeyError: 'rope'\n", "KeyError: 'rope'", "log"},
		{"INFO 12-25 loading\n", "INFO 12-25 loading", "log"},
		{"ValueError: a prompt is too long\n" + core + "EngineCore encountered a fatal error.\n" + core + "RuntimeError: NaN\n", "RuntimeError: NaN", "log"},
		{ulimit + core + "    raise child_exception_type(errno_num, err_msg, err_filename)\n" + core + "FileNotFoundError: [Errno 2] No such file or directory: '/bin/sh'\n" + generic,
			"the engine runs /bin/sh, which is not in the image", "programs of s.pack"},
		{"/bin/sh: 1: lscpu: not found\n" + core + "subprocess.CalledProcessError: Command 'lscpu' returned non-zero exit status 127.\n", "the engine runs lscpu, which is not in the image", "s.pack"},
		{"/bin/sh: 1: git: not found\nKeyError: 'rope'\n", "KeyError: 'rope'", "log"},
		{core + "InductorError: InvalidCxxCompiler: No working C++ compiler found in torch._inductor.config.cpp.cxx: (None, 'g++')\n",
			"PyTorch compiles code while it runs, and the image has no C++ compiler", "TORCH_COMPILE_DISABLE"},
		{core + "RuntimeError: Failed to find C compiler. Please specify via CC environment variable or set triton.knobs.build.impl.\n" + generic,
			"Triton compiles code while it runs, and the image lacks a C compiler or Python's headers", "python3-dev"},
		{core + "RuntimeError: Could not find nvcc and default cuda_home='/usr/local/cuda' doesn't exist\n" + generic,
			"FlashInfer compiles code while it runs, and the image has no nvcc", "CUDA toolkit"},
		{ulimit + core + "ValueError: Available memory on node 0 (20.97/23.54 GiB) on kv cache allocation is less than requested memory for kv (100.0 GiB). Decrease\n" + generic,
			"wants 100.0 GiB of KV cache, but 20.97 of 23.54 are free", "VLLM_CPU_KVCACHE_SPACE"},
		{"\x1b[1;36m(EngineCore)\x1b[0;0m ValueError: To serve at least one request with the model's max seq len (40960), (2.63 GiB KV cache is needed, " +
			"which is larger than the available KV cache memory (2.16 GiB). Based on the available memory, the estimated maximum model length is 33600. Try\n" + generic,
			"a context of 40960 needs 2.63 GiB of KV cache, has 2.16", "lower context to 33600"},
		{"ValueError: Free memory on device cuda:0 (10.5/79.1 GiB) on startup is less than desired GPU memory utilization (0.9, 71.19 GiB). Decrease\n" + generic,
			"wants 71.19 GiB of GPU memory, but 10.5 of 79.1 are free", "from 0.9"},
		{"User-specified max_model_len (9000) is greater than the derived max_model_len (max_position_embeddings=8192 or", "context is 9000, but the model allows 8192", "8192"},
		{"ValueError: Warning: User-specified context_length (9000) is greater than the derived context_length (8192). This", "context is 9000, but the model allows 8192", "8192"},
		{"Loaded weights leave no GPU memory for the KV cache under --mem-fraction-static=0.5. Raise --mem-fraction-static above 0.712 (minimum",
			"the weights leave no memory for the KV cache at a share of 0.5", "above 0.712"},
		{"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 23.5 GiB of which 1.1 GiB is free.\n" + generic,
			"needs 2.00 GiB more on GPU 0, which has 1.1 GiB of 23.5 GiB free", "lower context"},
		{"allocating 99.00 MiB on device 0: fine\nallocating 8192.00 MiB on device 0: cudaMalloc failed: out of memory\nalloc_tensor_range: failed to allocate CUDA0 buffer of size 8589934592\n" +
			"llama_init_from_model: failed to initialize the context: failed to allocate buffer for kv cache\n", "needs 8192.00 MiB of KV cache, which cannot be allocated", "lower context"},
		{"0.00.402.117 E llama_init_from_model: quantized V cache requires flash_attn to be enabled\n" + llamaExits, "a quantized V cache needs flash attention", "cache_type_v"},
		{"0.00.133.578 I srv loading\n0.00.402.117 E llama_init_from_model: no such rope\n" + llamaExits, "the model did not load: llama_init_from_model: no such rope", "log"},
		{"llama-server: error while loading shared libraries: libcuda.so.1: cannot open shared object file\n", "the engine needs a GPU and sees none", "set gpus"},
		{"llama-server: error while loading shared libraries: libcudart.so.13: cannot open shared object file\n", "the library libcudart.so.13 is not in the image", "s.pack"},
		{"Intel oneMKL FATAL ERROR: Cannot load libmkl_avx2.so.2 or libmkl_def.so.2.\n", "the library libmkl_avx2.so.2, which MKL loads late, is not in the image", "s.pack"},
		{"openai_harmony.HarmonyError: error downloading or loading vocab file: failed to download or load vocab file\n" + generic,
			"the engine tried to download the vocabulary of gpt-oss, and a server has no network", "TIKTOKEN_ENCODINGS_BASE: '/in/vocab'}"},
		{"requests.exceptions.ConnectionError: HTTPSConnectionPool(host='openaipublic.blob.core.windows.net', port=443): Max retries exceeded with url: " +
			"/encodings/o200k_base.tiktoken (Caused by NameResolutionError([Errno -3] Temporary failure in name resolution))\n",
			"tiktoken tried to download o200k_base.tiktoken, and a server has no network", "TIKTOKEN_CACHE_DIR"},
		{"2026-12-25 20:48:57,001 - ERROR - cubin_loader.py:135 - flashinfer.jit: Max retries reached. Download failed.\n" + core + "AssertionError: h not found\n",
			"FlashInfer tried to download its kernels, and a server has no network", "flashinfer-cubin"},
		{"huggingface_hub.errors.OfflineModeIsEnabled: Cannot reach https://huggingface.co/api/models/a/b: offline mode is enabled.\n",
			"the engine tried to download something, and a server has no network", "s.huggingface"},
		{"0.00.006.691 W get_repo_files: failed to resolve commit for a/b\nfailed to download model from Hugging Face\n",
			"llama.cpp tried to download a model from Hugging Face, and a server has no network", "s.huggingface"},
		{"urllib.error.URLError: <urlopen error [Errno -3] Temporary failure in name resolution>\n",
			"the engine tried to reach another machine, and a server has no network", "s.url"},
		{"WARNING 12-25 Failed to connect to NVIDIA artifactory: NameResolutionError Temporary failure in name resolution\nKeyError: 'rope'\n", "KeyError: 'rope'", "log"},
		{core + "OSError: [Errno 30] Read-only file system: '/opt/engine/cache'\n", "the engine writes to /opt/engine/cache, which is read-only", "writable: true"},
		{"KeyError: 'rope'\n" + generic, "KeyError: 'rope'", "log"},
		{"starting\nno \x1b]0;title\a luck\n\n", "no ]0;title luck", "log"},
		{" \n", "", ""},
	} {
		cause, hint := serve.Diagnose(&plan.Serve{Engine: plan.EngineCommand}, []byte(tt.log))
		if cause != tt.cause || !strings.Contains(hint, tt.hint) {
			t.Errorf("got %q, hint %q; want %q", cause, hint, tt.cause)
		}
	}
}

func TestDiagnoseRealLlamaCpp(t *testing.T) {
	good := servetest.RandomModel(t)
	weights, err := os.ReadFile(good)
	if err != nil {
		t.Fatal(err)
	}
	file := func(data []byte) string {
		path := filepath.Join(t.TempDir(), "m.gguf")
		if err := os.WriteFile(path, data, 0o644); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for _, tt := range []struct{ model, option, want string }{
		{good, "no_such", "does not know the flag --no-such"},
		{good, "cache_type_k", "refused --cache-type-k"},
		{file([]byte("version https://git-lfs.github.com/spec/v1\n")), "", "not a GGUF file"},
		{file(weights[:len(weights)-4096]), "", "cut short"},
		{good + ".absent", "", "cannot be opened"},
	} {
		plan := servetest.LlamaCpp(tt.model, 256, 1)
		if tt.option != "" {
			plan.Options[tt.option] = servetest.Literal("q9")
		}
		p := servetest.Launch(t, plan, nil)
		if cause, hint := serve.Diagnose(plan, p.Log()); p.Err == nil || !strings.Contains(cause, tt.want) || hint == "" {
			t.Errorf("got %q, want %q, from\n%s", cause, tt.want, p.Log())
		}
	}
}
