package plan

import (
	"fmt"
	"maps"
	"net/url"
	"strings"

	"github.com/study-tool/study/internal/base/conform"
	"github.com/study-tool/study/internal/base/jsontree"
)

func init() {
	RegisterKind(KindSpec{
		Name:     KindServe,
		NewBody:  func() Body { return new(Serve) },
		Server:   true,
		Defaults: serveDefaults,
	})
}

// Declare implements [Body].
func (s *Serve) Declare(n *Names) {
	n.Container(&s.Container)
	n.Value("model", "model", s.Model)
	n.Value("api_key", "", s.APIKey)
	n.Values("headers", s.Headers)
	n.Values("options", s.Options)
	n.Mounts("files", s.Files)
	n.Steps("beside", s.Beside, Serves, RoleServer)
	if s.Source != nil {
		for i, patch := range s.Source.Patches {
			n.Source(conform.Item("source.patches", i), patch)
		}
	}
}

// Launches implements [Launcher].
func (s *Serve) Launches() *Serve { return s }

func serveDefaults(step Draft, _ func(string) Draft) {
	name, _ := step["engine"].(string)
	options, _ := step["options"].(jsontree.Object)
	if name != EnginePython { // To Python, null is None.
		maps.DeleteFunc(options, func(_ string, value any) bool { return value == nil })
	}

	engine := engines[name]
	gpus := step["gpus"]
	if image := engine.imageFor(gpus != nil && gpus != jsontree.Number(0)); image != "" {
		step.Fill("image", image)
	}
	if engine.Port != 0 {
		step.Fill("port", jsontree.Number(float64(engine.Port)))
	}
}

// Check implements [Ruled].
func (s *Serve) Check(c *Checker) {
	c.serverMounts(s)
	c.endpointURL(s)
	c.headers(s)
	c.metrics(s)
	c.beside(s)

	if s.Source == nil {
		return
	}
	repo, err := url.Parse(s.Source.Repo)
	if err == nil && strings.HasPrefix(repo.Scheme, "http") && HasCredential(repo) {
		c.Refuse("source.repo", "remove it: the repository is recorded, never fetched", "the address holds a credential, and the plan is published")
	}
}

// serverMounts checks that the model, options and files each have a place of their own under /in.
func (c *Checker) serverMounts(s *Serve) {
	taken := map[string]string{}
	if s.Model.Source != nil {
		taken["model"] = "the step's model"
	}
	for name, option := range s.Options {
		field := conform.Field("options", name)
		if option.Source != nil {
			taken["options"] = "the sources among its options"
			if !safeName(name) || strings.Contains(name, "/") {
				c.Refuse(field, "rename the option", "an option that is a source is mounted at /in/options/NAME, which this name cannot be")
			}
		} else if holdsTagged(option.Literal) {
			c.Refuse(field, "put it in files, and write its path, /in/NAME, here", "a source or a secret cannot stand inside a list or an object")
		}
	}
	c.mounts("files", s.Files, taken)
}

func (c *Checker) endpointURL(s *Serve) {
	if s.URL == "" {
		return
	}
	address, _, _ := strings.Cut(s.URL, "?")
	base := strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(address, "/"), "/chat/completions"), "/completions")
	if !strings.Contains(s.URL, "://") && !strings.Contains(s.URL, "@") {
		if !strings.Contains(base, "/") {
			base += "/v1"
		}
		c.Refuse("url", fmt.Sprintf("did you mean %q?", "http://"+base), "not an http or https address")
		return
	}

	switch {
	case !c.address("url", s.URL):
	case strings.Count(address, "/") == 2:
		c.Refuse("url", fmt.Sprintf("did you mean %q? For an API at the root, end it with a slash", address+"/v1"), "the address has no path")
	case base != strings.TrimRight(address, "/"):
		c.Refuse("url", fmt.Sprintf("did you mean %q?", base+s.URL[len(address):]), "the address is that of one route, not the API's base")
	}
}

// MaxMetricsAddresses is how many an endpoint may name. The client reads each once a second.
const MaxMetricsAddresses = 64

func (c *Checker) metrics(s *Serve) {
	if len(s.Metrics) > MaxMetricsAddresses {
		c.Refuse("metrics", "name fewer, or one that gathers them", "%d addresses, and the limit is %d", len(s.Metrics), MaxMetricsAddresses)
	}

	named := map[string]string{}
	for _, name := range jsontree.Keys(s.Metrics) {
		field := conform.Field("metrics", name)
		address := s.Metrics[name]
		switch {
		case name == "":
			c.Refuse(field, "give it a name, such as decode", "the name is empty")
		case named[address] != "":
			c.Refuse(field, "keep one of them, or its counts would be added twice", "%s has the same address", named[address])
		default:
			c.address(field, address)
		}
		named[address] = field
	}
}

// Addresses lists all that a study contacts of an endpoint: its URL, then those of its metrics.
func (s *Serve) Addresses() []string {
	if !s.IsEndpoint() {
		return nil
	}
	addresses := []string{s.URL}
	for _, name := range jsontree.Keys(s.Metrics) {
		addresses = append(addresses, s.Metrics[name])
	}
	return addresses
}

// DefaultAPI returns how a measurement asks this server unless it says otherwise.
func (s *Serve) DefaultAPI() string {
	if s.Engine == EnginePython {
		return APIPython
	}
	return APIChat
}
