package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A group is flags that the same commands have, with the same help and variables.
type group struct {
	owners []string
	flags  []entry
}

var (
	escaped  = strings.NewReplacer("*", `\*`, "<", `\<`)
	flagName = regexp.MustCompile(`--([a-z0-9-]+)`)
)

// render writes the reference in Markdown, with each group of shared flags once, at the end.
func render(commands []command) string {
	shared := sharedFlags(commands)
	var out strings.Builder
	explained := map[entry]bool{}
	for _, c := range commands {
		if !strings.Contains(c.name, " ") {
			fmt.Fprintf(&out, "\n### %s\n", c.name)
		}
		var also string
		for _, g := range shared {
			if slices.Contains(g.owners, c.name) {
				c.dropFlags(g.flags)
				also = " It also has [shared flags](#shared-flags)."
			}
		}
		if len(c.subcommands) == 0 {
			fmt.Fprintf(&out, "\n**`%s`**: %s%s\n", usage(c), escaped.Replace(c.about), also)
		} else if len(c.flags) > 0 {
			out.WriteString("\nEvery command has these flags, before or after its name.\n")
		}
		var lines []string
		for _, argument := range c.arguments {
			if !explained[argument] {
				explained[argument] = true
				lines = append(lines, fmt.Sprintf("- `%s`: %s\n", strings.Trim(placeholder(argument), "[ .]"), escaped.Replace(argument.help)))
			}
		}
		writeList(&out, append(lines, flagLines(c.flags, c.name)...))
	}
	out.WriteString("\n### Shared flags\n")
	for _, g := range shared {
		fmt.Fprintf(&out, "\nOf `%s`:\n", strings.Join(g.owners, "`, `"))
		writeList(&out, flagLines(g.flags, g.owners[0]))
	}
	return out.String()
}

// sharedFlags leaves out a group of one flag, which is shorter to repeat.
func sharedFlags(commands []command) (groups []group) {
	owners := map[entry][]string{}
	var flags []entry
	for _, c := range commands {
		if len(c.subcommands) > 0 {
			continue // a program's own flags are listed once already
		}
		for _, flag := range c.flags {
			if owners[flag] = append(owners[flag], c.name); len(owners[flag]) == 2 {
				flags = append(flags, flag)
			}
		}
	}
	for _, flag := range flags {
		at := slices.IndexFunc(groups, func(g group) bool { return slices.Equal(g.owners, owners[flag]) })
		if at < 0 {
			at, groups = len(groups), append(groups, group{owners: owners[flag]})
		}
		groups[at].flags = append(groups[at].flags, flag)
	}
	return slices.DeleteFunc(groups, func(g group) bool { return len(g.flags) < 2 })
}

func usage(c command) string {
	words := []string{c.name}
	for _, argument := range c.arguments {
		words = append(words, placeholder(argument))
	}
	return strings.Join(words, " ")
}

func placeholder(argument entry) string {
	return strings.ToUpper(strings.NewReplacer("<", "", ">", "").Replace(argument.spelling))
}

func flagLines(flags []entry, owner string) (lines []string) {
	for _, flag := range flags {
		spelling := strings.ReplaceAll(flag.spelling, `"`, "")
		lines = append(lines, fmt.Sprintf("- `%s`%s: %s\n", spelling, variableMark(flag, owner), escaped.Replace(flag.help)))
	}
	return lines
}

// variableMark is empty for a variable that follows the page's rule.
func variableMark(flag entry, owner string) string {
	variable := func(words string) string {
		return "ROOMD_" + strings.ToUpper(strings.NewReplacer(" ", "_", "-", "_").Replace(words))
	}
	name := flagName.FindStringSubmatch(flag.spelling)[1]
	usual := variable(name)
	if subcommand, ok := strings.CutPrefix(owner, "roomd "); ok {
		usual = variable(subcommand + " " + name)
	}
	switch flag.variable {
	case usual, "":
		return ""
	case variable(name):
		return "†"
	}
	return " (`" + flag.variable + "`)"
}

func writeList(out *strings.Builder, lines []string) {
	if len(lines) > 0 {
		out.WriteString("\n" + strings.Join(lines, ""))
	}
}
