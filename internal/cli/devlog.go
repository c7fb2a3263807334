package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/roomd-dev/roomd/internal/host/node"
)

// gameLog rewrites the JSON logs of a dev cluster for the author of a TypeScript game.
type gameLog struct{ relative *strings.Replacer }

// newGameLog shortens the paths in the game's folder, which a build for a debugger gives in full.
func newGameLog(dir string) gameLog {
	asURL := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/") + "/"}
	if filepath.Dir(dir) == dir {
		return gameLog{strings.NewReplacer(asURL.String(), "")}
	}
	return gameLog{strings.NewReplacer(asURL.String(), "", dir+string(filepath.Separator), "")}
}

// lines splits text and escapes it.
func (l gameLog) lines(text string) (lines []string) {
	for line := range strings.SplitSeq(l.relative.Replace(text), "\n") {
		lines = append(lines, escape(strings.TrimSuffix(line, "\r")))
	}
	return lines
}

// format turns one line of a child's output into those to print. All but the
// first are indented, so that a player's text cannot pass for a line of its own.
func (l gameLog) format(line string) []string {
	var record map[string]any
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.UseNumber()
	if decoder.Decode(&record) != nil || record["msg"] == nil {
		return l.lines(line)
	}
	take := func(key string) string {
		value, _ := record[key].(string)
		delete(record, key)
		return value
	}
	var head []string
	level, text, room, at := take("level"), take("msg"), take("room"), take("at")
	if level != "INFO" {
		head = append(head, level)
	}
	if room != "" {
		head = append(head, "room "+room)
	}
	if at != "" {
		head = append(head, at)
	}
	if text == node.GameOutput {
		text = take("text")
	} else {
		cause, stack := take("error"), take("stack")
		delete(record, "time")
		text = describeRecord(text, cause, stack, record)
	}
	if len(head) > 0 {
		text = strings.Join(head, " ") + ": " + text
	}
	return l.lines(strings.ReplaceAll(text, "\n", "\n  "))
}

func describeRecord(message, cause, stack string, rest map[string]any) string {
	var details []string
	for _, key := range slices.Sorted(maps.Keys(rest)) {
		details = append(details, fmt.Sprintf("%s %v", key, rest[key]))
	}
	if len(details) > 0 {
		message += " (" + strings.Join(details, ", ") + ")"
	}
	// A stack begins with the error's message, which the cause has already.
	if thrown, frames, ok := strings.Cut(stack, "\n    at "); ok && strings.Contains(cause, strings.TrimPrefix(thrown, "Error: ")) {
		stack = "    at " + frames
	}
	return strings.Join(slices.DeleteFunc([]string{message, cause, stack}, func(part string) bool { return part == "" }), "\n")
}
