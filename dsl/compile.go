package dsl

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/study-tool/study/internal/conform"
	"github.com/study-tool/study/internal/expr"
	"github.com/study-tool/study/internal/fault"
	"github.com/study-tool/study/internal/jsontree"
)

// Study is a compiled study file.
type Study struct {
	Plan *Plan
	// File and its folder, Dir, are absolute.
	File, Dir string
	// Sources holds the bytes of each file that was read, the library too, by a
	// relative path with slashes that leaves no folder. Those of the Nth -J
	// folder are under "_jpath/N/". Main is the study file's own name there.
	Sources map[string][]byte
	Main    string
}

// Compile evaluates a study file, or the study.jsonnet of a folder, to a plan
// with every default filled in. It reads only Jsonnet and what that imports.
// One error lists every fault, each with the path of its field and a hint.
//
// An evaluation that is cancelled or passes a limit cannot be stopped, and
// goes on using memory and a core: a caller should exit.
func Compile(ctx context.Context, file string, options Options) (*Study, error) {
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		file = filepath.Join(file, "study.jsonnet")
	}
	p, err := readProgram(file, options)
	if err != nil {
		return nil, err
	}
	return p.compile(ctx)
}

// CompileSnippet compiles source as if it were the file name in dir.
func CompileSnippet(ctx context.Context, name, dir string, source []byte, options Options) (*Study, error) {
	p, err := newProgram(name, dir, source, options)
	if err != nil {
		return nil, err
	}
	return p.compile(ctx)
}

func (p *program) compile(ctx context.Context) (*Study, error) {
	output, err := p.evaluate(ctx)
	if err != nil {
		return nil, err
	}
	tree, err := jsontree.Parse(output)
	if err != nil {
		return nil, fault.New(fault.Invalid, "%s: %w", p.file, err)
	}
	c := compiler{schema: builtIn.Get("plan"), renamed: map[string]renaming{}, settled: map[string]bool{}}
	plan := c.plan(tree, p.defaultName())
	if err := c.found.err(p.file); err != nil {
		return nil, err
	}
	// Defaults cannot bring a much smaller output to the limit.
	if len(output) > maxPlanBytes/8 {
		if _, err := plan.Marshal(); err != nil {
			return nil, fmt.Errorf("%s: %w", p.file, err)
		}
	}
	return &Study{Plan: plan, File: filepath.Join(p.dir, p.main), Dir: p.dir, Sources: p.importer.sources, Main: p.main}, nil
}

// defaultName is the file's name, or for study.jsonnet its folder's.
func (p *program) defaultName() string {
	name, _, _ := strings.Cut(p.main, ".")
	if name == "study" {
		name = filepath.Base(p.dir)
	}
	words := strings.FieldsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_'
	})
	name = strings.TrimLeft(strings.Join(words, "-"), "_-")
	return cmp.Or(name[:min(len(name), 64)], "study")
}

// compiler takes what the library returned to a plan, and goes on past faults.
type compiler struct {
	schema *conform.Schema
	found  faults
	// renamed holds, by a step's path, how a field of the plan was written.
	renamed map[string]renaming
	// settled holds the paths that have been explained, so that nothing which
	// follows from them is reported too.
	settled map[string]bool
}

// renaming maps the start of a field's path in the plan to that in the study.
type renaming struct{ plan, study string }

// fail reports a fault, and silences any later one at or under its path.
func (c *compiler) fail(path, hint, format string, args ...any) {
	c.report(faults{{Path: path, Message: fmt.Sprintf(format, args...), Hint: hint}})
	c.settled[c.written(path)] = true
}

func (c *compiler) report(found faults) {
next:
	for _, v := range found {
		v.Path = c.written(v.Path)
		for prefix := range prefixes(v.Path) {
			if c.settled[prefix] {
				continue next
			}
		}
		c.found = append(c.found, v)
	}
}

// prefixes yields each path that holds path, and path itself.
func prefixes(path string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		for i := range len(path) + 1 {
			if (i == len(path) || path[i] == '.' || path[i] == '[') && !yield(path[:i]) {
				return
			}
		}
	}
}

// written turns a path in the plan into the one that the user wrote.
func (c *compiler) written(path string) string {
	for step := range prefixes(path) {
		if r, ok := c.renamed[step]; ok {
			if rest, ok := strings.CutPrefix(path[len(step):], r.plan); ok {
				return step + r.study + rest
			}
		}
	}
	if before, ok := strings.CutSuffix(path, ".image.ref"); ok {
		return before + ".image"
	}
	return strings.Replace(path, ".suite.synthetic.", ".suite.", 1)
}

func (c *compiler) plan(tree any, name string) *Plan {
	root, isObject := tree.(jsontree.Object)
	if !isObject || root[stepKey] != nil {
		c.fail("", "end the file with s.study({name: NAME, steps: {ID: STEP}})", "found %s, expected a study", describe(tree))
		return nil
	}
	c.misuses(root, "")
	steps := c.head(root, name)
	plan := new(Plan)
	if len(c.found) == 0 {
		c.decode(root, "", plan)
	}
	plan.Steps, plan.Methods = make(map[string]*Step, len(steps)), map[string]int{}
	for id, step := range steps {
		steps[id] = c.lower(stepPath(id), step)
	}
	for id, step := range steps {
		plan.Steps[id] = c.step(id, step, steps)
	}
	for _, id := range jsontree.Keys(plan.Steps) {
		plan.Steps[id].conditions(func(field, source string) {
			if err := expr.Check(source); err != nil {
				c.fail(stepPath(id)+"."+field, plan.conditionHint(source), "%v", err)
			}
		})
	}
	c.report(plan.faults())
	for _, step := range plan.Steps {
		for _, method := range step.Methods() {
			if plan.Methods[method] == 0 {
				plan.Methods[method] = MethodVersion(method)
			}
		}
	}
	return plan
}

// head checks all of the study but its steps, which it takes out and returns.
func (c *compiler) head(root jsontree.Object, name string) jsontree.Object {
	if root["name"] == nil {
		root["name"] = name
	}
	c.refuse(root, "", "methods", "version")
	root["version"], root["methods"] = jsontree.Number(PlanVersion), jsontree.Object{}
	steps, _ := root["steps"].(jsontree.Object)
	for id, step := range steps {
		if step == nil {
			delete(steps, id)
		} else if broken := c.schema.Def("id").Validate(id, stepPath(id)); broken != nil {
			c.report(broken)
		}
	}
	if steps != nil {
		root["steps"] = jsontree.Object{}
	}
	c.schema.Expand(root, "", c.shorthand)
	c.report(slices.DeleteFunc(c.schema.Validate(root, ""), func(v conform.Violation) bool { return v.Path == "steps" && len(steps) > 0 }))
	if len(steps) > maxSteps {
		c.fail("steps", "split the study", "found %d steps, and the limit is %d", len(steps), maxSteps)
		return nil
	}
	dropEmpty(root)
	return steps
}

// step checks one step and decodes the fields that are sound, so that the
// checks on the graph can find the remaining faults in the same go.
func (c *compiler) step(id string, tree any, steps jsontree.Object) *Step {
	at, schema := stepPath(id), c.schema.Def("step")
	object, _ := tree.(jsontree.Object)
	if object != nil {
		fillDefaults(object, steps)
	}
	tree = schema.Expand(tree, at, c.shorthand)
	if object != nil {
		addSettingsCheck(object)
		eachCall(object, at, c.call)
	}
	broken := schema.Validate(tree, at)
	c.report(broken)
	for _, v := range broken {
		field := strings.TrimPrefix(v.Path, at+".")
		if end := strings.IndexAny(field, ".["); end >= 0 {
			field = field[:end]
		}
		delete(object, field)
	}
	dropEmpty(object)
	step := new(Step)
	if broken == nil {
		c.decode(object, at, step)
	} else if json.Unmarshal(jsontree.Marshal(object), step) != nil {
		return new(Step) // With no kind, it may stand for any.
	}
	return step
}

func (c *compiler) decode(tree jsontree.Object, at string, into any) {
	if err := json.Unmarshal(jsontree.Marshal(tree), into); err != nil {
		c.fail(at, "", "%v", err)
	}
}

// call fills in and checks the parameters of a check, method or scorer.
func (c *compiler) call(at, family string, tree any) {
	object, _ := tree.(jsontree.Object)
	name, ok := object[typeKey].(string)
	if !ok {
		c.fail(at, fmt.Sprintf("write s.%s.NAME({…}); %s", family, callHint(family, "")), "found %s, expected a %s", describe(tree), familyNoun(family))
		return
	}
	delete(object, typeKey)
	callSchema(family, name).Expand(object, at, c.shorthand)
	c.report(checkCall(at, family, name, object))
	object[typeKey] = name
	c.settled[c.written(at+"."+typeKey)] = true
}

// dropEmpty removes the empty lists and objects of our own fields, so that
// writing one gives the plan that leaving it out does.
func dropEmpty(object jsontree.Object) {
	for name, value := range object {
		switch v := value.(type) {
		case []any:
			if len(v) == 0 {
				delete(object, name)
			}
		case jsontree.Object:
			if name == "suite" || name == "file" || name == "model" || name == "image" || name == "source" {
				dropEmpty(v)
			}
			if len(v) == 0 {
				delete(object, name)
			}
		}
	}
}
