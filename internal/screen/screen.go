// Package screen prints the figures with which a run ends.
package screen

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/study-tool/study/internal/history"
	"github.com/study-tool/study/internal/text"
)

// Figures prints a table of the measurements and a line for each other method.
func Figures(w io.Writer, view *history.View) error {
	for _, id := range view.Order {
		data, err := view.Result(id)
		if err != nil || view.Plan.Steps[id].Analyze == nil || data == nil {
			continue
		}
		var results map[string]json.RawMessage
		if err := json.Unmarshal(data, &results); err != nil {
			return err
		}
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		for name, result := range results {
			fmt.Fprintf(table, "%s\t%s\n", name, text.Excerpt(strings.Join(strings.Fields(string(result)), ""), 300))
		}
		table.Flush()
	}
	return nil
}
