package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	reexport    = regexp.MustCompile(`(?m)^export (?:type )?\{ (.*) \} from "\./(.*)\.ts";`)
	declaration = regexp.MustCompile(`^(export )?(?:declare )?(?:interface|type|class|const|function) (\w+)`)
	literals    = regexp.MustCompile(`"\w+"(?: \| "\w+")+`)
)

// declarations lists the members of all that the npm package's two entry points export.
func declarations() ([]string, error) {
	folder := filepath.Join(scratch, "typescript")
	if _, err := run("sdk/ts/node_modules/.bin/tsc", "-p", "sdk/ts/tsconfig.build.json",
		"--emitDeclarationOnly", "--removeComments", "--outDir", folder); err != nil {
		return nil, err
	}
	var lines []string
	for _, entry := range []string{".", "binary"} {
		index, err := os.ReadFile(filepath.Join(folder, entry, "index.d.ts"))
		if err != nil {
			return nil, err
		}
		found := members(string(index), func(string) bool { return true })
		for _, export := range reexport.FindAllStringSubmatch(string(index), -1) {
			source, err := os.ReadFile(filepath.Join(folder, entry, export[2]+".d.ts"))
			if err != nil {
				return nil, err
			}
			names := strings.Split(export[1], ", ")
			found = append(found, members(string(source), func(name string) bool { return slices.Contains(names, name) })...)
		}
		for _, line := range found {
			lines = append(lines, filepath.Join("client", entry)+": "+line)
		}
	}
	return lines, nil
}

// members flattens a declaration file, which tsc writes as one member a line,
// so that each line names what encloses it. It keeps the exports that are public,
// and the file's own types, which tsc writes only if an export needs them.
func members(source string, public func(name string) bool) (lines []string) {
	var enclosing []string
	keep := false
	for line := range strings.Lines(source) {
		text := strings.TrimSpace(line)
		depth := (len(line) - len(strings.TrimLeft(line, " "))) / 4
		if depth == 0 && !strings.HasPrefix(text, "}") {
			found := declaration.FindStringSubmatch(text)
			keep = found != nil && (found[1] == "" || public(found[2]))
		}
		if !keep || text == "}" || text == "};" || text == "#private;" {
			continue
		}
		text = strings.TrimPrefix(strings.TrimPrefix(text, "export "), "declare ")
		if strings.HasPrefix(text, "}") && depth < len(enclosing) {
			text = enclosing[depth] + text
		}
		enclosing = append(enclosing[:min(depth, len(enclosing))], text)
		lines = append(lines, oneValueEach(strings.Join(enclosing, " "))...)
	}
	return lines
}

// oneValueEach gives each value of a union of words a line, so that adding one passes.
func oneValueEach(line string) (lines []string) {
	union := literals.FindString(line)
	if union == "" {
		return []string{line}
	}
	for value := range strings.SplitSeq(union, " | ") {
		lines = append(lines, oneValueEach(strings.Replace(line, union, value, 1))...)
	}
	return lines
}
