package main

import (
	"regexp"
	"slices"
	"strings"
)

// A command is what one --help shows.
type command struct {
	name        string // with its program, such as "roomd rooms get"
	about       string
	arguments   []entry
	flags       []entry
	subcommands []string
}

// An entry is an argument or a flag.
type entry struct {
	spelling string // such as "--hosts=2" or "<id>"
	help     string
	variable string
}

var (
	entryLine      = regexp.MustCompile(`^ +((?:-\w, )?--\S+|\[?<\S+(?: \.\.\.\])?)(?: +(.*))?$`)
	subcommandLine = regexp.MustCompile(`^  ([a-z][a-z-]*(?: [a-z][a-z-]*)*)`)
	variableNote   = regexp.MustCompile(` \(\$(\w+)\)`)
)

func parseHelp(name, help string) command {
	c := command{name: name}
	var section string
	var last *entry
	for _, line := range strings.Split(help, "\n")[1:] {
		text := strings.TrimSpace(line)
		switch found := entryLine.FindStringSubmatch(line); {
		case text == "":
			last = nil
		case text == line && strings.HasSuffix(line, ":"):
			section = line
		case section == "":
			c.about = strings.TrimSpace(c.about + " " + text)
		case section == "Commands:":
			if found := subcommandLine.FindStringSubmatch(line); found != nil {
				c.subcommands = append(c.subcommands, found[1])
			}
		case found != nil:
			list := &c.flags
			if section == "Arguments:" {
				list = &c.arguments
			}
			*list = append(*list, entry{spelling: found[1], help: found[2]})
			last = &(*list)[len(*list)-1]
		case last != nil:
			last.help = strings.TrimSpace(last.help + " " + text)
		}
	}
	for i, flag := range c.flags {
		if found := variableNote.FindStringSubmatch(flag.help); found != nil {
			c.flags[i].help, c.flags[i].variable = strings.Replace(flag.help, found[0], "", 1), found[1]
		}
	}
	c.flags = slices.DeleteFunc(c.flags, func(flag entry) bool { return flag.spelling == "-h, --help" })
	return c
}

func (c *command) dropFlags(flags []entry) {
	c.flags = slices.DeleteFunc(c.flags, func(flag entry) bool { return slices.Contains(flags, flag) })
}
