package process

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/alecthomas/kong"
)

// Program describes a command line that embeds Flags.
type Program struct {
	Name, Description string
	// DefaultName describes the default of --name, for the help text.
	DefaultName string
	DefaultHTTP string
}

// Main parses args into commands, a kong grammar, runs the chosen command, and
// returns the exit status.
func (p Program) Main(ctx context.Context, commands any, args []string) int {
	parser := kong.Must(commands,
		kong.Name(p.Name),
		kong.Description(p.Description),
		kong.DefaultEnvars("ROOMD"),
		kong.PostBuild(IgnoreEmptyVariables),
		Durations(),
		kong.Vars{"default_name": p.DefaultName, "default_http": p.DefaultHTTP},
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
	parsed, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v (see --help)\n", p.Name, err)
		return 2
	}
	if err := parsed.Run(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", p.Name, err)
		return 1
	}
	return 0
}

// IgnoreEmptyVariables makes ROOMD_X= mean the same as no ROOMD_X.
func IgnoreEmptyVariables(k *kong.Kong) error {
	return kong.Visit(k.Model, func(node kong.Visitable, next kong.Next) error {
		if flag, ok := node.(*kong.Flag); ok {
			flag.Tag.Envs = slices.DeleteFunc(slices.Clone(flag.Tag.Envs), func(name string) bool {
				value, set := os.LookupEnv(name)
				return set && value == ""
			})
		}
		return next(nil)
	})
}
