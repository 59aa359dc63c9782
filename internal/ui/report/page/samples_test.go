package page

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestTextsAreCutBeforeSamplesAreLeftOut(t *testing.T) {
	for _, c := range []struct {
		rows, chars int
		cut, all    bool
	}{{10, 6000, false, true}, {800, 6000, true, true}, {5000, 900, false, false}} {
		s := new(Samples)
		for i := range c.rows {
			s.Rows = append(s.Rows, Sample{Replied: []Part{{"reply", fmt.Sprint(i, strings.Repeat("a", c.chars))}}})
		}
		w := new(writer)
		s.html(w)
		_, encoded, _ := strings.Cut(string(w.out), `id="samples-data">`)
		encoded, _, _ = strings.Cut(encoded, "</script>")

		var data struct{ Rows []storedSample }
		err := json.Unmarshal([]byte(encoded), &data)
		cut := strings.Contains(encoded, "characters are left out")
		if err != nil || cut != c.cut || (len(data.Rows) == c.rows) != c.all || len(data.Rows) == 0 {
			t.Errorf("%+v: %d rows, cut is %t, %v", c, len(data.Rows), cut, err)
		}
	}
}
