package cli

import (
	"cmp"
	_ "embed" // for the unit
	"fmt"
	"io"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"unicode"

	"github.com/alecthomas/kong"
)

//go:embed serve.service.tmpl
var unitTemplate string

// printUnit prints a systemd unit that runs the parsed command.
func printUnit(out io.Writer, parsed *kong.Context) error {
	self, selfErr := os.Executable()
	dir, dirErr := os.Getwd()
	account, userErr := user.Current()
	if err := cmp.Or(selfErr, dirErr, userErr); err != nil {
		return fmt.Errorf("describe this process: %w", err)
	}
	if strings.HasPrefix(selfCommand(), "go run") {
		return fmt.Errorf("%s is a temporary file of go run: install roomd, and print the unit with that", self)
	}
	if strings.ContainsFunc(dir, unicode.IsControl) || strings.HasSuffix(dir, `\`) || strings.HasSuffix(dir, " ") {
		return fmt.Errorf("a unit cannot name the folder %q: run from another", dir)
	}
	own := len(parsed.Args)
	if dashes := slices.Index(parsed.Args, "--"); dashes >= 0 {
		own = dashes
	}
	args := slices.DeleteFunc(slices.Clone(parsed.Args[:own]), func(arg string) bool { return strings.HasPrefix(arg, "--print-unit") })
	command := []string{unitWord(self)}
	for _, arg := range append(args, parsed.Args[own:]...) {
		command = append(command, unitWord(strings.ReplaceAll(arg, "$", "$$")))
	}
	// The PATH leads to Node.
	variables := []string{unitWord("PATH=" + os.Getenv("PATH"))}
	for _, flag := range parsed.Flags() {
		for _, name := range flag.Tag.Envs {
			if value := os.Getenv(name); value != "" && flag.Name != "print-unit" && flag.Name != "token" {
				variables = append(variables, unitWord(name+"="+value))
			}
		}
	}
	return template.Must(template.New("").Parse(unitTemplate)).Execute(out, map[string]any{
		"User": account.Username, "Dir": strings.ReplaceAll(dir, "%", "%%"), "Command": strings.Join(command, " "), "Variables": variables,
	})
}

// unitWord makes text one word of a unit's setting. systemd reads the escapes that Go writes.
func unitWord(text string) string {
	if text = strings.ReplaceAll(text, "%", "%%"); text == "" || strings.ContainsAny(text, ` ';`) || strconv.Quote(text) != `"`+text+`"` {
		return strconv.Quote(text)
	}
	return text
}
