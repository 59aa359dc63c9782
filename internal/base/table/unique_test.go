package table

import (
	"fmt"
	"strings"
	"testing"
)

func TestARepeatIsFoundWhetherOrNotIDsAscend(t *testing.T) {
	for ids, want := range map[string]string{
		"1 2 9 10":   "<nil>",
		"2 1 10 9":   "<nil>",
		"1 2 2":      `f: line 3: id "2" is already used on line 2`,
		"1 9 10 1":   `f: line 4: id "1" is already used on line 1`,
		"1 9 3 10 9": `f: line 5: id "9" is already used on line 2`,
		"5 1 2 3 3":  `f: line 5: id "3" is already used on line 4`,
	} {
		var u Unique
		var err error
		for i, id := range strings.Fields(ids) {
			if err == nil {
				err = u.Add(&Row{Line: i + 1, file: &File{Name: "f"}}, id, 0)
			}
		}
		if err == nil {
			err = u.Finish()
		}
		u.Close()
		if fmt.Sprint(err) != want {
			t.Errorf("%s: got %v, want %s", ids, err, want)
		}
	}
}
