package score

import (
	"encoding/json"
	"strings"

	"github.com/study-tool/study/internal/record"
	"github.com/study-tool/study/internal/suite"
)

// contains passes a reply that holds an accepted answer, or all of them.
type contains struct {
	IgnoreCase bool `json:"ignore_case"`
	WholeWords bool `json:"whole_words"`
	All        bool `json:"all"`
}

func newContains(params json.RawMessage) (Scorer, error) {
	s := &contains{IgnoreCase: true, WholeWords: true}
	return s, decode(params, s)
}

func (s *contains) Score(row *suite.Row, r *record.Record) (map[string]record.Score, error) {
	answers, err := accepted(row)
	if err != nil {
		return nil, err
	}
	holds := strings.Contains
	if s.WholeWords {
		holds = containsWord
	}
	got, found := s.canonical(reply(r)), 0
	for _, answer := range answers {
		if holds(got, s.canonical(answer)) {
			found++
		}
	}
	return verdict("contains", r, found == len(answers) || found > 0 && !s.All), nil
}

func (s *contains) canonical(text string) string {
	if !s.IgnoreCase {
		return tidy(text)
	}
	if plain, ok := tidyASCII(text, &lowerCase); ok {
		return plain
	}
	return foldCase(tidyUnicode(text))
}
