package runner

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/result"
)

// Cost is what a measurement has yet to send, if its conditions hold. Warm-ups and
// live checks come on top.
type Cost struct {
	// Repetitions counts all of them, those already sent too.
	Repetitions int `json:"repetitions"`
	// Searches says that those are trials, whose number and length are only the usual ones.
	Searches bool `json:"searches,omitempty"`
	// Requests is nil where a duration decides, or the suite cannot be read yet.
	// AtMost says that a budget has yet to choose the rows.
	Requests *int `json:"requests"`
	AtMost   bool `json:"at_most,omitempty"`
	// Seconds is for how long it sends, if it has a duration.
	Seconds      float64 `json:"seconds,omitempty"`
	ServerStarts int     `json:"server_starts"`
	// StartsAtMost says that a server may be left running for the step, or prove to be an engine that needs
	// no restart, or that some repetitions may be over.
	StartsAtMost bool `json:"starts_at_most,omitempty"`
	// CachedShare is what a cache that forgets nothing would give one pass, where the suite tells.
	CachedShare *float64 `json:"cached_share,omitempty"`
	// TurnsWith names the steps that it will alternate with.
	TurnsWith []string `json:"turns_with,omitempty"`
}

// addCosts gives a cost to each measurement that the run would start or continue.
func (r *run) addCosts(f *Forecast, outline func(id string) steps.Outline) error {
	var sending []string
	groups := map[string][]string{}
	for _, id := range r.scope {
		step := r.view.Plan.Steps[id]
		if action := f.byID[id].Action; steps.KindOf(step).Measures && step.Sends() != nil && (action == Start || action == Continue) {
			sending = append(sending, id)
			groups[step.Turns()] = append(groups[step.Turns()], id)
		}
	}

	seeds := map[string]string{}
	delete(groups, "")
	for _, arms := range groups {
		maps.Copy(seeds, r.seedsFor(arms))
	}

	for _, id := range sending {
		cost, err := r.costOf(f, id, outline(id), seeds[id])
		if err != nil {
			return err
		}
		cost.TurnsWith = slices.DeleteFunc(slices.Clone(groups[r.view.Plan.Steps[id].Turns()]), func(other string) bool {
			return other == id || seeds[id] == "" || seeds[other] != seeds[id]
		})
		f.byID[id].Cost = cost
	}
	return nil
}

func (r *run) costOf(f *Forecast, id string, pass steps.Outline, seed string) (*Cost, error) {
	step := r.view.Plan.Steps[id]
	m := step.Sends()
	cost := &Cost{Repetitions: m.Repetitions, CachedShare: pass.CachedShare}
	if passes := steps.KindOf(step).Passes; passes != nil {
		cost.Repetitions = passes(step)
		cost.Searches = true
	}

	left := cost.Repetitions
	turn := r.view.NextTurn(id, seed)
	if turn != nil {
		left -= turn.Repetition - 1
	}

	switch server := r.view.Plan.Steps[m.Server].Launches(); {
	case server.IsEndpoint():
	case m.Fresh == plan.FreshRepetition, m.Fresh == plan.FreshStep && turn != nil:
		cost.ServerStarts = left
	case steps.RestartsEachRepetition(m, server, steps.TraitsOf(server.Engine)):
		cost.ServerStarts = left
		cost.StartsAtMost = !server.TakesWeights() || len(f.byID[id].standing) > 0
	default:
		cost.ServerStarts = 1
		cost.StartsAtMost = step.TakesUsedServer()
	}

	if m.Duration > 0 {
		cost.Seconds = (time.Duration(m.Duration) * time.Duration(left)).Seconds()
		return cost, nil
	}

	rows := pass.Requests
	if m.Subset != "" && pass.Sessions > 0 { // It chooses sessions, whose lengths differ.
		cost.AtMost = true
	} else if m.Subset != "" {
		var err error
		rows, cost.AtMost, err = r.rowsChosen(f, m.Subset, rows)
		if err != nil {
			return nil, err
		}
	}
	if rows > 0 && cost.Searches {
		cost.Requests = new(rows * left)
	} else if rows > 0 {
		sent := 0
		for _, a := range f.byID[id].standing {
			sent += r.recordsIn(a)
		}
		if m.TimedAsWhole() { // A broken repetition is sent again from its start.
			sent = (m.Repetitions - left) * rows
			cost.AtMost = cost.AtMost || turn == nil && len(f.byID[id].standing) > 0
		}
		cost.Requests = new(max(rows*m.Repetitions-sent, 0))
	}
	return cost, nil
}

// rowsChosen returns how many of a suite's rows a subset takes, or may take at most.
func (r *run) rowsChosen(f *Forecast, id string, rows int) (n int, atMost bool, err error) {
	counted := r.view.Counted(id)
	switch subset := r.view.Plan.Steps[id].Selects(); {
	case counted != nil && f.byID[id].Action == Reuse:
		var chosen result.Subset
		stored, err := r.view.StoredResult(counted)
		if err == nil {
			err = json.Unmarshal(stored, &chosen)
		}
		return chosen.N, false, err
	case subset.IDs != nil:
		return len(subset.IDs), false, nil
	case subset.Probe != "":
		return rows, true, nil
	default:
		return min(rows, subset.Size), false, nil
	}
}
