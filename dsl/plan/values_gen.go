// Code generated from the schemas by `go generate ./schemas`. DO NOT EDIT.

package plan

import (
	"github.com/opencontainers/go-digest"
)

// Source: A file or a folder that a step reads.
type Source struct {
	Type SourceType `json:"$type"`
	// The path, relative to the study file.
	Path string `json:"path,omitzero"`
	// The step's id.
	Step string `json:"step,omitzero"`
	// An http or https address.
	URL string `json:"url,omitzero"`
	// ORG/NAME, or datasets/ORG/NAME.
	Repo string `json:"repo,omitzero"`
	// One file of the repository. Without it the source is a folder.
	File string `json:"file,omitzero"`
	// A branch, tag or commit.
	Revision string `json:"revision,omitzero"`
	// Without file, globs that choose the files.
	Include []string `json:"include,omitempty"`
	// The digest that the contents must have, in hex.
	SHA256 string `json:"sha256,omitzero"`
	// Keep the contents out of the bundle; only the digest is stored. Every use of the same file must say so.
	Private bool `json:"private,omitzero"`
	// Set by resolving. A folder's is that of its listing in sha256sum's format, sorted by name.
	Digest digest.Digest `json:"digest,omitzero"`
	// The size in bytes, set by resolving.
	Size int64 `json:"size,omitzero"`
	// The digest of each file in a folder, set by resolving.
	Files map[string]digest.Digest `json:"files,omitempty"`
	// Without file, globs of files to leave out, even if include chooses them.
	Exclude []string `json:"exclude,omitempty"`
}

// Image: The container image.
type Image struct {
	Type ImageType `json:"$type"`
	// A name with a tag or a digest.
	Ref string `json:"ref,omitzero"`
	// An OCI layout or archive, relative to the study file.
	Path string `json:"path,omitzero"`
	// Paths, or names on PATH. Each is on the image's PATH by its base name.
	Programs []string `json:"programs,omitempty"`
	// Globs of further files, such as libraries that are loaded late.
	Paths []string `json:"paths,omitempty"`
	// A Python virtual environment.
	Venv string `json:"venv,omitzero"`
	// Set by resolving. A folder's is that of its listing in sha256sum's format, sorted by name.
	Digest digest.Digest `json:"digest,omitzero"`
}

// Prefix: Text that stands first in the prompts of a group.
type Prefix struct {
	// Tokens in each group's prefix: a length.
	Tokens Length `json:"tokens"`
	// How many prefixes there are. A row draws one.
	Groups int `json:"groups"`
}

// Synthetic: Generated text with exact token lengths, fresh for each repetition.
type Synthetic struct {
	// Requests in each repetition, or with turns sessions.
	Count int `json:"count"`
	// Tokens in each prompt, or that each later turn adds: a length.
	InputTokens Length `json:"input_tokens"`
	// Tokens to generate: a length.
	OutputTokens Length `json:"output_tokens,omitzero"`
	// Tokens of context that stand before each prompt.
	Depth int `json:"depth,omitzero"`
	// Chooses the text, and all that is drawn.
	Seed int64 `json:"seed,omitzero"`
	// Where the server offers no tokenizer, count a word as a token instead of failing.
	Approximate bool `json:"approximate,omitzero"`
	// Text that stands first in the prompts of a group.
	Prefix Prefix `json:"prefix,omitzero"`
	// Makes each row a session of so many turns: a length.
	Turns Length `json:"turns,omitzero"`
	// The pause between a reply and its user's next turn: a delay.
	Think Delay `json:"think,omitzero"`
	// Whose replies a later turn holds: the model's own (live), or those of the suite (recorded).
	History string `json:"history,omitzero"`
	// For api: 'embeddings': the inputs of each request, as a length.
	Batch Length `json:"batch,omitzero"`
}

// Trace: Requests at the times and lengths that a file gives. It also takes a suite's file, format, encoding,
// fields and tags.
type Trace struct {
	// How many times faster than it was recorded.
	Speed float64 `json:"speed"`
	// Leave out the rows before this time, which counts from the file's earliest row.
	From Duration `json:"from,omitzero"`
	// Leave out the rows from this time on.
	To Duration `json:"to,omitzero"`
	// Multiplies every length, and the size of a block.
	Scale float64 `json:"scale,omitzero"`
	// What becomes of a row whose prompt and reply pass context: cut or skip.
	TooLong string `json:"too_long,omitzero"`
	// With too_long: the tokens that a row may take, after scale.
	Context int `json:"context,omitzero"`
	// The unit of times that are numbers.
	TimeUnit string `json:"time_unit,omitzero"`
	// The tokens that each of a row's hash_ids stands for.
	BlockTokens int `json:"block_tokens,omitzero"`
	// Send its rows by concurrency or rate, as any suite's.
	IgnoreTimes bool `json:"ignore_times,omitzero"`
	// Chooses the text.
	Seed int64 `json:"seed,omitzero"`
	// Where the server offers no tokenizer, count a word as a token instead of failing.
	Approximate bool `json:"approximate,omitzero"`
}

// Shots: Solved rows that stand before each prompt.
type Shots struct {
	// Their file, which is read with the suite's fields, encoding and template.
	From *Source `json:"from,omitzero"`
	// How many each prompt gets. 0 is none.
	Count int `json:"count"`
	// Draw them for each row, by the hash of this and its id.
	Seed *int64 `json:"seed,omitzero"`
	// A tag in which a row and its shots agree, such as subject.
	By string `json:"by,omitzero"`
	// A template for a shot's answer.
	Answer string `json:"answer,omitzero"`
	// Send each as a turn of the user and one of the assistant, not as text.
	Turns bool `json:"turns,omitzero"`
}

// Suite: The rows to send.
type Suite struct {
	// The rows: a path, an address or a source. A study may call it url or source.
	File *Source `json:"file,omitzero"`
	// How to read the file, whatever it looks like: jsonl, json, csv, tsv, txt or parquet.
	Format string `json:"format,omitzero"`
	// The study gave format.
	FormatStated bool `json:"format_stated,omitzero"`
	// The encoding of a file with no byte-order mark, such as windows-1252, gbk or shift_jis.
	Encoding string `json:"encoding,omitzero"`
	// The file's column for each of our names: {prompt: 'question'}. For a table with no header, its number from
	// 1, or a list of names in the columns' order. A template computes the field.
	Fields map[string]string `json:"fields,omitempty"`
	// The prompt, with CEL over the row between double braces: 'Q: {{question}}'.
	Template string `json:"template,omitzero"`
	// The system message of every row, sent as it is written.
	System string `json:"system,omitzero"`
	// A template that stands once, before the shots and the prompt.
	Preamble string `json:"preamble,omitzero"`
	// Solved rows that stand before each prompt.
	Shots *Shots `json:"shots,omitzero"`
	// For api: 'loglikelihood': whether the choices themselves or their letters continue the prompt.
	Continuations string `json:"continuations,omitzero"`
	// What stands between a prompt and a shot's answer or a continuation.
	Delimiter *string `json:"delimiter,omitzero"`
	// The fields of a private suite that records may carry.
	Tags []string `json:"tags,omitempty"`
	// Generated text with exact token lengths, fresh for each repetition.
	Synthetic *Synthetic `json:"synthetic,omitzero"`
	// Requests at the times and lengths that a file gives. It also takes a suite's file, format, encoding, fields
	// and tags.
	Trace *Trace `json:"trace,omitzero"`
	// Send each conversation turn by turn, and not as one request.
	Sessions bool `json:"sessions,omitzero"`
	// Whose replies a later turn holds: the model's own (live), or those of the suite (recorded).
	History string `json:"history,omitzero"`
	// The pause between a reply and its user's next turn: a delay.
	Think Delay `json:"think,omitzero"`
	// The pause between a tool call and its recorded result: a delay.
	ToolDelay Delay `json:"tool_delay,omitzero"`
	// recorded asks for exactly as many tokens as the file's own reply has.
	OutputTokens string `json:"output_tokens,omitzero"`
	// The folder of the files that a column image or images names: a path or a source.
	Images *Source `json:"images,omitzero"`
}

// Container: What every step that runs the user's own image has. A cap of zero takes the default.
type Container struct {
	// The container image.
	Image *Image `json:"image,omitzero"`
	// The program and its arguments. No shell reads them; a plain string is split at its spaces.
	Command []string `json:"command,omitempty"`
	// Variables: text or s.secret(NAME). Nothing comes from the host.
	Env map[string]Value `json:"env,omitempty"`
	// How many GPUs; --gpu picks the devices.
	GPUs int `json:"gpus,omitzero"`
	// A cap on memory.
	Memory Bytes `json:"memory,omitzero"`
	// The size of /dev/shm.
	Shm Bytes `json:"shm,omitzero"`
	// A cap on processes and threads.
	Processes int `json:"processes,omitzero"`
}

// Timeouts: Limits in place of the usual ones.
type Timeouts struct {
	// The wait for the server to be ready.
	Ready Duration `json:"ready,omitzero"`
	// Silence in a stream.
	Silence Duration `json:"silence,omitzero"`
	// One request.
	Request Duration `json:"request,omitzero"`
	// How long a request is tried again while the server is busy or away.
	Retry Duration `json:"retry,omitzero"`
}

// Provenance: What the engine's image was built from.
type Provenance struct {
	// The repository. It is recorded as written, and never fetched.
	Repo string `json:"repo,omitzero"`
	// The commit, recorded as written.
	Commit string `json:"commit,omitzero"`
	// Patches on that commit: paths or sources, each hashed.
	Patches []*Source `json:"patches,omitempty"`
}

// Origin: Set where s.from took this server from another bundle.
type Origin struct {
	// The digest of that bundle's seal.
	Seal digest.Digest `json:"seal"`
	// The step there.
	Step string `json:"step"`
}

// Readout: The settings of the log-probability readout.
type Readout struct {
	// A choice among n options has the temperature max(a + b ln n, 0.05).
	A float64 `json:"a"`
	// The b of that temperature.
	B float64 `json:"b"`
	// The temperature of a yes/no question.
	YesNoTemperature float64 `json:"noul_temperature"`
	// The bias of a yes/no question.
	YesNoBias float64 `json:"noul_bias"`
	// A user turn of at most this many tokens is written twice.
	TwiceMaxTokens int `json:"twice_max_tokens"`
}

// Grading: Makes the measurement a judge of other steps' replies, as s.judge does.
type Grading struct {
	// The step whose replies are judged.
	Of string `json:"of"`
	// What makes a reply good. It is a template over the row.
	Rubric string `json:"rubric,omitzero"`
	// [worst, best]: ask for a number, in place of pass or fail.
	Scale []float64 `json:"scale,omitempty"`
	// A step whose replies are set against those of of, in both orders.
	Against string `json:"against,omitzero"`
	// The judge's whole prompt, over the row, request, reference, rubric, and reply or reply_a and reply_b.
	Template string `json:"template,omitzero"`
}

// Search: Finds the highest load at which a measurement stays within an objective.
type Search struct {
	// The load: the measurement's concurrency or rate, or its trace's speed.
	Vary string `json:"vary"`
	// [lowest, highest]: the loads to try.
	Between []float64 `json:"between"`
	// The objective that a load must meet.
	SLO *SLO `json:"slo"`
	// Bisect until the load that fails is within this share of the one that holds.
	Precision float64 `json:"precision"`
}
