package load

import (
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/study-tool/study/steps"
	"github.com/study-tool/study/steps/result"
)

// guardCache settles how this attempt keeps earlier passes from helping it, and
// draws its salt. A later call in the same attempt keeps that salt.
func (r *run) guardCache() {
	r.traits = steps.TraitsOf(r.engine.Info().Dialect)
	means := steps.CacheMeansFor(r.m, r.job.Server.Plan, r.traits)
	if r.rows.madeUp {
		means = steps.CacheMeansOfText(r.m, r.job.Server.Plan)
	}
	r.observed.CacheMeans = means

	salted := means == result.CacheSalt || means == result.CacheSaltedText
	if salted && r.observed.Salt == "" {
		r.observed.Salt = rand.Text()
	}
}

// withCacheField adds to a body the field that sets its pass apart, unless its
// settings have that field. It is left out of the record, since it changes no
// answer and would make equal requests look different.
func (p *pass) withCacheField(body []byte, settings json.RawMessage, t task) []byte {
	var field, value string
	switch means := p.observed.CacheMeans; {
	case means == result.CacheSalt:
		field = p.traits.CacheSalt
		value = `"` + p.saltOf(t) + `"`
	case means == result.CacheSwitch && !p.keepsPrefix(t):
		field = p.traits.CacheSwitch
		value = "false"
	default:
		return body
	}

	if sets(settings, field) {
		return body
	}
	return fmt.Appendf(body[:len(body)-1], `,"%s":%s}`, field, value)
}

func (p *pass) saltOf(t task) string {
	return fmt.Sprintf("%s-%d-%d", p.observed.Salt, p.repetition, t.lap)
}

// imageSalt is empty unless the task has images, and the server takes a salt.
func (p *pass) imageSalt(t task) string {
	if p.rows.images == nil || p.observed.CacheMeans != result.CacheSalt {
		return ""
	}
	return p.saltOf(t)
}

// keepsPrefix reports whether a request leaves on a cache that can only be on or
// off. Where rows are mostly a shared prefix, llama.cpp goes on from the slot that
// holds it and does not look in its store of older prompts. So it is enough that
// the first wave of each pass reads its prompts whole, which replaces what the
// slots held. A later turn always goes on from its session's.
func (p *pass) keepsPrefix(t task) bool {
	return !t.row.Opens() || p.rows.prefixes.dominate() && t.place >= max(p.m.Concurrency, 1)
}
