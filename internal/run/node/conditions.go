package node

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/dsl/plan/identity"
	"github.com/study-tool/study/internal/base/fault"
	"github.com/study-tool/study/internal/base/temp"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/result"
)

// Conditions are outside a step's identity, so a finished step outlives a
// change in most of them; but one step's records must all be made under the same.
type Conditions map[string]string

// These say which model an endpoint has.
const (
	servedModel  = "endpoint.serves"
	servedDigest = "endpoint.digest"
)

// OfModel returns the conditions that not even a finished step outlives: its result
// would pass for that of the model which the endpoint has now.
func (c Conditions) OfModel() Conditions {
	kept := maps.Clone(c)
	maps.DeleteFunc(kept, func(name, _ string) bool { return name != servedModel && name != servedDigest })
	return kept
}

// ReadConditions returns those of the measurement in an attempt's folder.
func ReadConditions(dir string) Conditions {
	c := Conditions{}
	if env, err := ReadEnvironment(dir); err == nil {
		c.addMachine(env)
	}
	c.addEndpoint(filepath.Join(dir, steps.ServerFile))
	return c
}

// addMachine takes in what does the work: the GPUs, or with none the machine.
func (c Conditions) addMachine(env *result.Environment) {
	if len(env.GPUs) == 0 {
		c["hardware"] = env.Hardware
		return
	}
	c["gpu.model"] = gpuField(env.GPUs, func(g result.Card) string { return g.Model })
	c["gpu.driver"] = gpuField(env.GPUs, func(g result.Card) string { return g.Driver })
}

func (c Conditions) addEndpoint(path string) {
	var said result.Serve
	data, err := os.ReadFile(path)
	if err == nil && json.Unmarshal(data, &said) == nil && !said.Hermetic {
		c["endpoint.model"] = said.Model
		c["endpoint.version"] = said.Version
		c[servedModel] = said.Serves()
		if said.Reported.Digest != "" {
			c[servedDigest] = said.Reported.Digest
		}
		c["endpoint.proxy"] = cmp.Or(said.Proxy, "none")
	}
}

// Changes lists the conditions that now knows to be other than they were.
func (c Conditions) Changes(now Conditions, step string) []attest.Change {
	var changes []attest.Change
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if value, known := now[name]; known && value != c[name] {
			changes = append(changes, attest.Change{Path: step + "." + name, Old: c[name], New: value})
		}
	}
	return changes
}

// Conditions returns what can be known, without starting anything, of those
// under which a server would run here. An endpoint is asked about itself.
func (n *Node) Conditions(ctx context.Context, p *plan.Plan, id string) (Conditions, error) {
	c := Conditions{}
	step := p.Steps[id]
	if !step.Launches().IsEndpoint() {
		cards, err := n.cards.typical(ctx, p.GPUs(id))
		if err == nil && len(cards) == p.GPUs(id) {
			env := environmentWith(cards)
			c.addMachine(&env)
		}
		return c, err
	}
	dir, err := temp.Dir("endpoint")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	server := &steps.Server{ID: id, Plan: step.Launches(), URL: step.Launches().URL, KeyEnv: step.Launches().APIKey.Secret}
	// An endpoint that does not answer has not changed; the attempt will say so.
	if steps.KindOf(step).Observe(ctx, &steps.Job{ID: id, Step: step, Dir: dir, Server: server}) == nil {
		c.addEndpoint(filepath.Join(dir, steps.ResultFile))
	}
	return c, ctx.Err()
}

// sameConditions refuses to add records to those made under other conditions.
func (a *attempt) sameConditions() error {
	job := a.task.Job
	for _, c := range a.task.Continues.Changes(ReadConditions(job.Dir), job.ID) {
		return fault.New(fault.Refused, "resume refused: %s %s", c.Path, identity.Describe(c)).
			WithHint(`restore it, or rerun with --redo %s --amend "why"`, job.ID)
	}
	return nil
}
