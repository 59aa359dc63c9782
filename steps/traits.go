package steps

// EngineTraits are the differences between engines that are only data. They stand
// apart from package engine so that pure code can go by them.
type EngineTraits struct {
	// Title is the name that its makers give it.
	Title string

	// RunningCounts says that each chunk can carry the count of tokens so far.
	RunningCounts bool
	// ReturnsIDs says that "return_token_ids" adds a reply's tokens to a completion, and ChatIDs that it does to a chat.
	ReturnsIDs, ChatIDs bool
	// ChunkIDsSince is the major and minor version from which each chunk has the ids of all its tokens, if one is known.
	ChunkIDsSince []int
	// MinTokens says that "min_tokens" holds off the end of text.
	MinTokens bool
	// CacheSwitch is the boolean field that turns the prompt cache on or off, and
	// CacheSalt the string field that gives a request a cache of its own.
	CacheSwitch, CacheSalt string
	// IgnoresEcho says that it gives no log-probabilities of a prompt, and answers 200 all the same.
	IgnoresEcho bool
	// ListedModelsOnly says that it refuses a model name that it does not list.
	ListedModelsOnly bool
	// RefusesLongPrompts says that it never cuts a prompt to fit its context.
	RefusesLongPrompts bool
	// ReportedAs maps an option to the setting that reports it, where the names differ.
	ReportedAs map[string]string

	// Compiles says that it compiles code as it starts, and again when it first meets a size of batch or prompt.
	Compiles bool

	// ContextPadding is the multiple up to which it rounds a slot's context.
	ContextPadding int
	// ObeysSlots says that it runs with the slots that it is started with, or not
	// at all, so that it need not report them.
	ObeysSlots bool
}

var traits = map[string]EngineTraits{}

// RegisterTraits is for package engine, which calls it for each engine that it is given.
func RegisterTraits(engine string, t EngineTraits) { traits[engine] = t }

// TraitsOf returns the traits of the named engine. One that nobody registered has none.
func TraitsOf(engine string) EngineTraits { return traits[engine] }
