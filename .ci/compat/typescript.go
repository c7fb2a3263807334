package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	reexport    = regexp.MustCompile(`(?m)^export (type )?\{ (.*) \} from "\./(.*)\.ts";`)
	declaration = regexp.MustCompile(`^(export )?(?:declare )?(?:interface|type|class|const|function) (\w+)`)
	literals    = regexp.MustCompile(`"\w+"(?: \| "\w+")+`)
	wordsAlias  = regexp.MustCompile(`(?m)^export type (\w+) = ("\w+"(?: \| "\w+")+);`)
	// required matches a member with no question mark, in a type that callers write.
	required = regexp.MustCompile(`^(.*(?:interface \w*(?:Options|Filter)\b|\boptions\??: ).*\{) (?:readonly )?\w+[:(<]`)
)

// declarations lists the npm package's name, and all that each of its entry points exports.
func declarations() ([]string, error) {
	folder := filepath.Join(scratch, "typescript")
	if _, err := run("sdk/ts/node_modules/.bin/tsc", "-p", "sdk/ts/tsconfig.build.json",
		"--emitDeclarationOnly", "--removeComments", "--outDir", filepath.Join(folder, "dist")); err != nil {
		return nil, err
	}
	data, err := os.ReadFile("sdk/ts/package.json")
	if err != nil {
		return nil, err
	}
	var manifest struct {
		Name    string
		Exports map[string]any
	}
	if err := json.Unmarshal(data, &manifest); err != nil {
		return nil, fmt.Errorf("read package.json: %w", err)
	}
	lines := []string{"package " + manifest.Name}
	for entry, target := range manifest.Exports {
		if conditions, ok := target.(map[string]any); ok {
			target = conditions["default"]
		}
		script, _ := target.(string)
		found, err := exports(filepath.Join(folder, strings.TrimSuffix(script, ".js")+".d.ts"))
		if err != nil {
			return nil, err
		}
		for _, line := range found {
			lines = append(lines, path.Join("client", entry)+": "+line)
		}
	}
	return lines, nil
}

// exports lists the members of what an entry point declares or passes on. A name
// that it passes on as a value, and not only as a type, has a line to say so.
func exports(file string) ([]string, error) {
	index, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	lines := members(string(index), func(string) bool { return true })
	private := map[string]string{} // unions of words, by names that the entry point does not pass on
	for _, export := range reexport.FindAllStringSubmatch(string(index), -1) {
		source, err := os.ReadFile(filepath.Join(filepath.Dir(file), export[3]+".d.ts"))
		if err != nil {
			return nil, err
		}
		var names []string
		for item := range strings.SplitSeq(export[2], ", ") {
			name, onlyType := strings.CutPrefix(item, "type ")
			names = append(names, name)
			if !onlyType && export[1] == "" {
				lines = append(lines, "value "+name)
			}
		}
		lines = append(lines, members(string(source), func(name string) bool { return slices.Contains(names, name) })...)
		for _, alias := range wordsAlias.FindAllStringSubmatch(string(source), -1) {
			if !regexp.MustCompile(`\b` + alias[1] + `\b`).Match(index) {
				private[alias[1]] = alias[2]
			}
		}
	}
	return spelledOut(lines, private), nil
}

var identifier = regexp.MustCompile(`\w+`)

// spelledOut puts the words of a private union in place of its name, which users cannot depend on.
func spelledOut(lines []string, unions map[string]string) (out []string) {
	for _, line := range lines {
		out = append(out, oneValueEach(identifier.ReplaceAllStringFunc(line, func(name string) string { return cmp.Or(unions[name], name) }))...)
	}
	return out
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

// newlyRequired finds members that callers of the recorded types do not give.
func newlyRequired(recorded, now []string) (breaks []string) {
	for _, line := range now {
		found := required.FindStringSubmatch(line)
		if found != nil && slices.Contains(recorded, found[1]) &&
			!slices.ContainsFunc(recorded, func(old string) bool { return strings.HasPrefix(old, found[0]) }) {
			breaks = append(breaks, "new and required: "+line)
		}
	}
	return breaks
}
