// Package expr reads and evaluates the CEL conditions of studies and policies.
package expr

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/parser"
)

// results is the variable that holds each step's result by its id.
const results = "results"

// Reference is a step that an expression names.
type Reference struct {
	ID string
	// Guarded says that the expression asks whether the step has a result, by
	// has(results.ID) or 'ID' in results, and so can do without one.
	Guarded bool
}

// references caches by source, since a graph is walked many times.
var references sync.Map

// Refs returns the sorted ids in results.ID and results['ID'].
func Refs(src string) ([]string, error) {
	refs, err := References(src)
	var ids []string
	for _, ref := range refs {
		ids = append(ids, ref.ID)
	}
	return ids, err
}

// References returns the steps that src names, sorted by id. It refuses a use
// of results that names no step, since what that reads cannot be known.
func References(src string) ([]Reference, error) {
	if known, ok := references.Load(src); ok {
		return slices.Clone(known.([]Reference)), nil
	}
	tree, err := parse(src)
	if err != nil {
		return nil, err
	}
	guarded, unnamed := map[string]bool{}, 0
	ast.PreOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if isResults(e) {
			unnamed++
		} else if id, guard, ok := reference(e); ok {
			unnamed--
			guarded[id] = guarded[id] || guard
		}
	}))
	if unnamed > 0 {
		return nil, errors.New("results must be followed by a step's id, as in results.ID or results['ID']")
	}
	var refs []Reference
	for _, id := range slices.Sorted(maps.Keys(guarded)) {
		refs = append(refs, Reference{id, guarded[id]})
	}
	references.Store(src, refs)
	return slices.Clone(refs), nil
}

func isResults(e ast.Expr) bool { return e.Kind() == ast.IdentKind && e.AsIdent() == results }

func reference(e ast.Expr) (id string, guard, ok bool) {
	if e.Kind() == ast.SelectKind {
		field := e.AsSelect()
		return field.FieldName(), field.IsTestOnly(), isResults(field.Operand())
	}
	if e.Kind() != ast.CallKind || len(e.AsCall().Args()) != 2 {
		return "", false, false
	}
	from, key := e.AsCall().Args()[0], e.AsCall().Args()[1]
	switch e.AsCall().FunctionName() {
	case operators.Index:
	case operators.In:
		from, key, guard = key, from, true
	default:
		return "", false, false
	}
	if !isResults(from) || key.Kind() != ast.LiteralKind {
		return "", false, false
	}
	id, ok = key.AsLiteral().Value().(string)
	return id, guard, ok
}

func parse(src string) (*ast.AST, error) {
	p, err := parser.NewParser(parser.Macros(parser.AllMacros...), parser.EnablePrattParser(true))
	if err != nil {
		return nil, err
	}
	tree, issues := p.Parse(common.NewTextSource(src))
	if found := issues.GetErrors(); len(found) > 0 {
		return nil, located(found[0])
	}
	return tree, nil
}

// located words one of CEL's errors on one line.
func located(e *common.Error) error {
	message := strings.TrimSuffix(strings.TrimPrefix(e.Message, "Syntax error: "), " (in container '')")
	if e.Location.Line() > 1 {
		return fmt.Errorf("line %d, column %d: %s", e.Location.Line(), e.Location.Column()+1, message)
	}
	return fmt.Errorf("column %d: %s", e.Location.Column()+1, message)
}
