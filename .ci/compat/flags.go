package main

import (
	"path/filepath"
	"regexp"
	"strings"
)

var (
	usageLine   = regexp.MustCompile(`^Usage: (.*)`)
	commandLine = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*(?: [a-z][a-z-]*)*)`)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w), | {4})?(--[a-z0-9\[\]-]+=?)(\S*)`)
	// Where a flag has no default, help shows a word in capitals instead.
	placeholder = regexp.MustCompile(`^[A-Z][A-Z0-9:=,.-]*$`)
	variable    = regexp.MustCompile(`\$ROOMD_\w+`)
)

// flags lists what the three programs' --help shows: commands, arguments, and flags with
// their defaults and variables. A required flag is part of its command's usage line.
func flags() ([]string, error) {
	if err := buildCommands(); err != nil {
		return nil, err
	}
	var lines []string
	for _, program := range []string{"roomd", "router", "hostagent"} {
		path := filepath.Join(scratch, program)
		help, err := run(path, "--help")
		if err != nil {
			return nil, err
		}
		lines = append(lines, factsOf(program, help)...)
		_, commands, _ := strings.Cut(help, "\nCommands:\n")
		for _, command := range commandLine.FindAllStringSubmatch(commands, -1) {
			help, err := run(path, append(strings.Fields(command[1]), "--help")...)
			if err != nil {
				return nil, err
			}
			lines = append(lines, factsOf(program+" "+command[1], withoutShared(help))...)
		}
	}
	return lines, nil
}

// withoutShared drops the flags that are listed once, under the program.
func withoutShared(help string) string {
	before, shared, _ := strings.Cut(help, "\nFlags of every command:\n")
	_, after, _ := strings.Cut(shared, "\n\n")
	return before + "\n" + after
}

func factsOf(command, help string) []string {
	facts := []string{command}
	if usage := usageLine.FindStringSubmatch(help); usage != nil {
		facts[0] = strings.TrimSuffix(usage[1], " [flags]")
	}
	found := flagLine.FindAllStringSubmatchIndex(help, -1)
	for i, at := range found {
		name, end := help[at[4]:at[5]], len(help)
		if name == "--help" {
			continue
		}
		if i+1 < len(found) {
			end = found[i+1][0]
		}
		value := placeholder.ReplaceAllString(help[at[6]:at[7]], "")
		facts = append(facts, strings.TrimSpace(command+" "+name+value+" "+variable.FindString(help[at[1]:end])))
		if at[2] >= 0 {
			facts = append(facts, command+" "+name+" "+help[at[2]:at[3]])
		}
	}
	return facts
}
