package prepare

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/study-tool/study/attest"
	"github.com/study-tool/study/dsl"
	"github.com/study-tool/study/internal/resolve"
)

// Template compiles a policy's template to the plan that a bundle must equal.
// It uses no network, so each download in it must be pinned or free.
func Template(ctx context.Context, t *attest.Template) (json.RawMessage, error) {
	study, err := dsl.Compile(ctx, t.File, dsl.Options{Vars: t.Vars})
	if err != nil {
		return nil, fmt.Errorf("the policy's template: %w", err)
	}
	inputs, err := resolve.Plan(ctx, study.Plan, resolve.Options{Dir: study.Dir, Offline: true})
	if err != nil {
		return nil, fmt.Errorf("the policy's template: %w", err)
	}
	defer inputs.Close()
	return study.Plan.Marshal()
}
