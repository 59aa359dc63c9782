package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/openai"
	"github.com/study-tool/study/steps/result"
)

// ErrUnsupported is returned for something that this server has no means to do.
var ErrUnsupported = errors.New("this server does not offer it")

// ErrReply marks a reply that arrived whole but is not what was asked for.
var ErrReply = errors.New("unexpected reply")

// Generic is the dialect of a server that is not recognised.
const Generic = "openai"

// Conn is a running server. After [Open] or [Conn.Describe] has returned
// it is safe for concurrent use.
type Conn struct {
	server *steps.Server
	client *openai.Client
	// others reach the addresses of its metrics.
	others []*openai.Client
	info   *result.Serve
	labels codebook
	// facts is what [Remember] keeps.
	facts sync.Map
}

// Config says how to reach server. Timeouts that are set override the server's.
func Config(server *steps.Server, timeouts plan.Timeouts) openai.Config {
	config := openai.Config{
		URL:     server.URL,
		Silence: time.Duration(cmp.Or(timeouts.Silence, server.Plan.Timeouts.Silence)),
		Request: time.Duration(cmp.Or(timeouts.Request, server.Plan.Timeouts.Request)),
	}
	if server.KeyEnv != "" {
		config.APIKey = os.Getenv(server.KeyEnv)
	}
	for name, value := range server.Plan.Headers {
		header := openai.Header{Name: name, Value: os.Getenv(server.SecretPrefix + value.Secret), Secret: true}
		if value.Secret == "" {
			header = openai.Header{Name: name, Value: value.String()}
		}
		config.Headers = append(config.Headers, header)
	}
	return config
}

// For returns the engine as the plan describes it, and asks the server nothing.
func For(server *steps.Server) (*Conn, error) { return connect(server, plan.Timeouts{}) }

// Open returns the engine behind job.Server, as the job's [steps.ServerFile]
// describes it. Without that file it asks the server.
func Open(ctx context.Context, job *steps.Job) (*Conn, error) {
	var timeouts plan.Timeouts
	if job.Step != nil && job.Step.Measure() != nil {
		timeouts = job.Step.Measure().Timeouts
	}
	c, err := connect(job.Server, timeouts)
	if err != nil {
		return nil, err
	}
	info, err := ReadServer(job.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		info, err = c.Describe(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	c.info = info
	return c, nil
}

func connect(server *steps.Server, timeouts plan.Timeouts) (*Conn, error) {
	if server == nil || server.Plan == nil {
		return nil, errors.New("the job names no server")
	}
	client, err := openai.New(Config(server, timeouts))
	if err != nil {
		return nil, err
	}
	return &Conn{server: server, client: client, info: planned(server.Plan)}, nil
}

// Close drops the connections.
func (c *Conn) Close() {
	c.client.Close()
	for _, other := range c.others {
		other.Close()
	}
}

// Client returns the engine's connection, for ordinary requests.
func (c *Conn) Client() *openai.Client { return c.client }

// Info returns what is known about the server.
func (c *Conn) Info() *result.Serve { return c.info }

// Option returns the literal that the server's plan gives an option, however its name is spelled there.
func (c *Conn) Option(name string) (json.RawMessage, bool) {
	for key, value := range c.server.Plan.Options {
		if strings.ReplaceAll(strings.TrimLeft(key, "-"), "-", "_") == name {
			return value.Literal, true
		}
	}
	return nil, false
}

// engine returns the engine that was found behind the server.
func (c *Conn) engine() *Engine { return Named(c.info.Dialect) }

// RequestDefaults returns, in a map of the caller's own, the fields that make
// the server report its token counts. They change no answer.
func (c *Conn) RequestDefaults(stream bool) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{"model": marshal(c.info.Model)}
	switch {
	case stream && c.engine().Traits.RunningCounts:
		fields["stream_options"] = json.RawMessage(RunningUsage)
	case stream:
		fields["stream_options"] = json.RawMessage(FinalUsage)
	}
	return fields
}

// The "stream_options" that ask for the counts of tokens with each chunk, and at the end alone.
const (
	RunningUsage = `{"continuous_usage_stats":true,"include_usage":true}`
	FinalUsage   = `{"include_usage":true}`
)

// CountsByIDs reports whether the ids that [TokenIDsField] asks for can stand in for [RunningUsage].
func (c *Conn) CountsByIDs() bool {
	since := c.engine().Traits.ChunkIDsSince
	var major, minor int
	_, err := fmt.Sscanf(c.info.Version, "%d.%d", &major, &minor)
	return since != nil && err == nil && slices.Compare([]int{major, minor}, since) >= 0
}

// TokenIDsField asks for the tokens of a reply, where [Conn.GivesTokenIDs].
const TokenIDsField = "return_token_ids"

// GivesTokenIDs reports whether the server can add its tokens to a reply of the API, streamed or not.
func (c *Conn) GivesTokenIDs(api string) bool {
	t := c.engine().Traits
	return t.ReturnsIDs && (api == plan.APICompletions || api == plan.APIChat && t.ChatIDs)
}

// ExactOutput returns the fields that ask for exactly n tokens.
func (c *Conn) ExactOutput(n int) map[string]json.RawMessage {
	count := json.RawMessage(strconv.Itoa(n))
	fields := map[string]json.RawMessage{"max_tokens": count, "ignore_eos": json.RawMessage("true")}
	if c.engine().Traits.MinTokens {
		fields["min_tokens"] = count
	}
	return fields
}

// PromptCache returns the fields that let a request use the prompt cache or
// keep it from doing so. To keep it out, salt must be new to the server. ok is
// false where a request has no such say.
func (c *Conn) PromptCache(on bool, salt string) (fields map[string]json.RawMessage, ok bool) {
	fields = map[string]json.RawMessage{}
	t := c.engine().Traits
	switch {
	case t.CacheSwitch != "":
		fields[t.CacheSwitch] = marshal(on)
	case t.CacheSalt != "" && !on:
		fields[t.CacheSalt] = marshal(salt)
	}
	return fields, on || len(fields) > 0
}

// Get reads the JSON at a path from the server's root, or with a *[]byte its bytes.
// Each of into is given all of it. A path that the server lacks is [ErrUnsupported].
func (c *Conn) Get(ctx context.Context, path string, into ...any) error {
	return c.call(ctx, http.MethodGet, path, nil, into...)
}

// Post sends body as JSON, and reads the reply as [Conn.Get] does.
func (c *Conn) Post(ctx context.Context, path string, body, into any) error {
	return c.call(ctx, http.MethodPost, path, body, into)
}

// call sorts failures into a path that is absent, a reply that cannot be read,
// a refusal, and all else, which is the transport's.
func (c *Conn) call(ctx context.Context, method, path string, body any, into ...any) error {
	var raw []byte
	err := c.client.JSON(ctx, method, path, body, &raw)
	switch StatusOf(err) {
	case http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return fmt.Errorf("%s: %w (%w)", path, ErrUnsupported, err)
	}
	if err != nil {
		return err
	}
	for _, target := range into {
		if text, ok := target.(*[]byte); ok {
			*text = raw
		} else if json.Unmarshal(raw, target) != nil {
			// The decoder's message can quote the reply, and that a prompt.
			return fmt.Errorf("%s: %w: not the JSON that this engine sends", path, ErrReply)
		}
	}
	return nil
}

// StatusOf returns the HTTP status with which a server refused, or zero.
func StatusOf(err error) int {
	if status, ok := errors.AsType[*openai.StatusError](err); ok {
		return status.Code
	}
	return 0
}

// Answered reports whether err tells of a server that replied, as opposed to
// a transport failure or a cancellation.
func Answered(err error) bool {
	return StatusOf(err) != 0 || errors.Is(err, ErrReply) || errors.Is(err, ErrUnsupported)
}

// marshal encodes a value that cannot fail to encode.
func marshal[T string | bool | []message](v T) json.RawMessage {
	data, _ := json.Marshal(v)
	return data
}
