package identity

import (
	"encoding/json"
	"slices"

	"github.com/study-tool/study/dsl"
)

// names is a parameter that holds one name or several.
type names []string

func (n *names) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*n = names{one}
		return nil
	}
	return json.Unmarshal(data, (*[]string)(n))
}

// addLabels takes in the labels that an analysis computes with. To the steps
// that carry them they are decoration, but to a matrix they are data.
func (p Parts) addLabels(plan *dsl.Plan, analysis *dsl.Analyze) error {
	for _, call := range analysis.Methods {
		var uses struct {
			Of      names `json:"of"`
			Rows    names `json:"rows"`
			Columns names `json:"columns"`
			Model   names `json:"model_label"`
			Depth   names `json:"depth_label"`
		}
		if err := json.Unmarshal(call.Params, &uses); err != nil {
			return err
		}
		for _, label := range slices.Concat(uses.Rows, uses.Columns, uses.Model, uses.Depth) {
			for _, id := range uses.Of {
				value, ok := plan.Steps[id].Labels[label]
				if !ok {
					continue
				}
				quoted, err := json.Marshal(value)
				if err == nil {
					err = p.add(join(join("labels", "", id), "", label), "", 0, quoted)
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}
