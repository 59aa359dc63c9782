package steps

import (
	"encoding/json"

	"github.com/study-tool/study/dsl/plan"
	"github.com/study-tool/study/steps/result"
)

// CacheMeansFor chooses how a measurement is kept from the help of a cache that
// an earlier pass, lap, step or run has filled. engine is the one that was found
// behind the server. The first means that applies is taken, and they are ordered
// so that what one pass shares with itself stays cached.
func CacheMeansFor(m *plan.Measure, server *plan.Serve, engine EngineTraits) result.CacheMeans {
	var request map[string]json.RawMessage
	_ = json.Unmarshal(m.Request, &request) // It is an object, or absent.

	// A field that the study sets, even to null, is the study's to decide.
	offers := func(field string) bool { return field != "" && request[field] == nil && m.Generates() }
	started := !server.IsEndpoint() && m.Fresh != plan.FreshNever && m.Search == nil // A trial meets a used server.
	laps := m.Duration > 0
	onePassEach := !laps && (m.Repetitions <= 1 || m.Fresh == plan.FreshRepetition)

	switch {
	case m.Cache == plan.CacheWarm:
		return result.CacheUnguarded
	case m.Suite.Synthetic != nil:
		return CacheMeansOfText(m, server)
	case engine.CacheSwitch != "" && string(request[engine.CacheSwitch]) == "false" && m.Generates():
		return result.CacheSwitch
	case started && onePassEach:
		return result.CacheNewServer
	case offers(engine.CacheSalt):
		return result.CacheSalt
	case offers(engine.CacheSwitch) && (laps || !started):
		return result.CacheSwitch
	case started:
		return result.CacheNewServer
	}
	return result.CacheUnguarded
}

// RestartsEachRepetition reports whether each repetition gets a new server: because the study asks
// for one, or because nothing else keeps a repetition from the help of the one before.
func RestartsEachRepetition(m *plan.Measure, server *plan.Serve, engine EngineTraits) bool {
	return m.Fresh == plan.FreshRepetition || m.Repetitions > 1 && CacheMeansFor(m, server, engine) == result.CacheNewServer
}

// CacheMeansOfText is [CacheMeansFor] where each pass has text that is made for it. Only its
// rows show that of a trace.
func CacheMeansOfText(m *plan.Measure, server *plan.Serve) result.CacheMeans {
	switch {
	case m.Cache == plan.CacheWarm:
		return result.CacheUnguarded
	case !server.IsEndpoint() && m.Fresh != plan.FreshNever:
		return result.CacheNewText
	}
	return result.CacheSaltedText
}
