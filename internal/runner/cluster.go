package runner

import (
	"context"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/dsl"
	"github.com/study-tool/study/internal/identity"
	"github.com/study-tool/study/internal/node"
)

// Cluster runs tasks on other machines, in jobs that it gets from a scheduler.
// It is safe for concurrent use.
type Cluster interface {
	// Jobs is how many lanes may hold a job at once.
	Jobs() int
	// Adopt is called once, first. It returns those of the wanted attempts whose
	// task an earlier coordinator handed to a job, and ends every other job of
	// this bundle before it returns.
	Adopt(ctx context.Context, wanted []attest.Attempt) ([]attest.Attempt, error)
	// Do runs a task in the lane's job, which it submits if there is none. Once
	// it returns, the attempt's files are all visible here and no longer written.
	Do(ctx context.Context, lane node.Lane, task *node.Task, tell func(node.Update)) *node.Report
	// Await is Do for an adopted attempt.
	Await(ctx context.Context, lane node.Lane, attempt attest.Attempt, tell func(node.Update)) *node.Report
	// Release gives back a lane's job, which has no task under way.
	Release(ctx context.Context, lane node.Lane) error
}

// lanes returns the lane of each step that a cluster runs. A server and its
// users share one, as do a `together` group and the arms of a round. Any other
// step is in the zero lane, on this machine.
func (r *run) lanes() map[string]node.Lane {
	lanes := map[string]node.Lane{}
	if r.Cluster == nil {
		return lanes
	}
	groups := r.groups()
	byName := map[string]node.Lane{}
	together := map[string]int{}
	for _, id := range r.view.Order {
		step := r.view.Plan.Steps[id]
		if step.Serve == nil && step.Run == nil && identity.ServerOf(step) == "" {
			continue
		}
		lane := byName[groups.find(id)]
		lane.Name, lane.GPUs = groups.find(id), max(lane.GPUs, gpusOf(step))
		if m := step.Measure; m != nil {
			lane.Exclusive = true
			if m.Together != "" {
				together[m.Together] += gpusOf(r.view.Plan.Steps[m.Server])
				lane.GPUs = max(lane.GPUs, together[m.Together])
			}
		}
		byName[lane.Name], lanes[id] = lane, lane
	}
	for id, lane := range lanes {
		lanes[id] = byName[lane.Name]
	}
	return lanes
}

// groups is a union-find over step ids, in which the least id names a group.
type groups map[string]string

func (g groups) find(id string) string {
	parent, ok := g[id]
	if !ok {
		return id
	}
	g[id] = g.find(parent)
	return g[id]
}

func (g groups) join(a, b string) {
	if a, b = g.find(a), g.find(b); a != b {
		g[max(a, b)] = min(a, b)
	}
}

func (r *run) groups() groups {
	g, firstOf := groups{}, map[string]string{}
	for _, id := range r.view.Order {
		step := r.view.Plan.Steps[id]
		if server := identity.ServerOf(step); server != "" {
			g.join(id, server)
		}
		if name := togetherOf(step); name != "" {
			if firstOf[name] == "" {
				firstOf[name] = id
			}
			g.join(id, firstOf[name])
		}
		if step.Analyze != nil {
			for _, call := range step.Analyze.Methods {
				r.joinRound(g, call)
			}
		}
	}
	return g
}

// joinRound puts a round's arms on one node, as it compares their times.
func (r *run) joinRound(g groups, call *dsl.Call) {
	var arms struct{ Baseline, Candidate, Closing string }
	if call.Name != "round" || call.Decode(&arms) != nil {
		return
	}
	first := ""
	for _, arm := range []string{arms.Baseline, arms.Candidate, arms.Closing} {
		if step := r.view.Plan.Steps[arm]; step != nil && step.Measure != nil {
			if first == "" {
				first = arm
			}
			g.join(arm, first)
		}
	}
}

func togetherOf(step *dsl.Step) string {
	if step.Measure == nil {
		return ""
	}
	return step.Measure.Together
}
