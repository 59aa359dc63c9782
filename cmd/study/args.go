package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/study-tool/study/internal/fault"
	"github.com/study-tool/study/internal/suggest"
)

// flagsFirst moves a command's flags ahead of its arguments, where the flag
// parser looks for them, so that users may write them on either side.
func flagsFirst(app *cli.App, args []string) []string {
	if len(args) > 2 && args[1] == "--json" {
		args = slices.Concat(args[:1], args[2:3], args[1:2], args[3:])
	}
	if len(args) < 2 || app.Command(args[1]) == nil || args[len(args)-1] == "--generate-bash-completion" {
		return args
	}
	takesValue := map[string]bool{}
	for _, flag := range app.Command(args[1]).Flags {
		if f, ok := flag.(cli.DocGenerationFlag); ok {
			for _, name := range flag.Names() {
				takesValue[name] = f.TakesValue()
			}
		}
	}
	flags, rest := slices.Clone(args[:2]), []string{"--"}
	for i := 2; i < len(args); i++ {
		arg := args[i]
		switch {
		case arg == "--":
			return slices.Concat(flags, rest, args[i+1:])
		case len(arg) < 2 || arg[0] != '-':
			rest = append(rest, arg)
		case !takesValue[strings.TrimLeft(arg, "-")]:
			flags = append(flags, arg)
		case i+1 == len(args):
			return append(flags, arg) // The parser says that its value is missing.
		default:
			flags, i = append(flags, arg, args[i+1]), i+1
		}
	}
	return append(flags, rest...)
}

func usageError(c *cli.Context, err error, _ bool) error {
	help := strings.TrimSuffix("study "+c.Command.Name, " study") + " --help"
	name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !unknown {
		return fault.New(fault.Invalid, "%w", err).WithHint("see `%s`", help)
	}
	var names []string
	for _, flag := range c.Command.Flags {
		names = append(names, flag.Names()...)
	}
	invalid := fault.New(fault.Invalid, "no such flag: --%s", name)
	if closest := suggest.Closest(name, names); closest != "" {
		return invalid.WithHint("did you mean --%s?", closest)
	}
	return invalid.WithHint("see `%s`", help)
}

func unknownCommand(c *cli.Context) error {
	if c.NArg() == 0 {
		return cli.ShowAppHelp(c)
	}
	name := c.Args().First()
	invalid := fault.New(fault.Invalid, "no such command: %s", name)
	if strings.HasSuffix(name, ".jsonnet") {
		return invalid.WithHint("did you mean `study run %s`?", name)
	}
	var names []string
	for _, command := range c.App.VisibleCommands() {
		names = append(names, command.Name)
	}
	return invalid.WithHint("%s", suggest.Hint(name, "commands", names))
}

// arguments returns a command's arguments, which must be as its ArgsUsage
// names them: one for each word, of which those in brackets may be left out.
func arguments(c *cli.Context) ([]string, error) {
	names := strings.Fields(c.Command.ArgsUsage)
	args := c.Args().Slice()
	usage := strings.TrimSpace("usage: study " + c.Command.Name + " [flags] " + c.Command.ArgsUsage)
	if len(args) > len(names) {
		return nil, fault.New(fault.Invalid, "unexpected argument %q", args[len(names)]).WithHint("%s", usage)
	}
	for _, name := range names[len(args):] {
		if !strings.HasPrefix(name, "[") {
			return nil, fault.New(fault.Invalid, "%s is missing", name).WithHint("%s", usage)
		}
		args = append(args, "")
	}
	return args, nil
}

// action adapts a command's function to the library, and checks its arguments.
func action(do func(c *cli.Context, args []string) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		args, err := arguments(c)
		if err != nil {
			return err
		}
		return do(c, args)
	}
}
