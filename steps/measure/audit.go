package measure

import "github.com/study-tool/study/steps/internal/load"

// RowIDs returns what turns the id of a record in an attempt's folder into its
// row's. They differ from the second lap of a measurement with a duration.
func RowIDs(dir string) (func(id string) string, error) {
	observed, err := load.ReadObserved(dir)
	if err != nil {
		return nil, err
	}
	return observed.RowID, nil
}
