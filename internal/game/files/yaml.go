package files

import (
	"errors"
	"io"
	"regexp"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// cleanText undoes what editors, shells and web pages do to a file, keeping
// its line numbers. Keys and values are ASCII, but for free text, which checkText guards.
func cleanText(text string) string {
	text = strings.Map(plainRune, endLines(text))
	return tabsBeforeNothing.ReplaceAllString(text, "$1")
}

func endLines(text string) string {
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
}

var (
	tabsBeforeNothing = regexp.MustCompile(`(?m)^ *\t[ \t]*(#|$)`)
	// undecoded finds bytes that were not text. In a comment they do no harm.
	undecoded = regexp.MustCompile(`(?m)^[^#\n]*\x{FFFD}`)
)

func plainRune(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case unicode.IsSpace(r):
		return ' '
	case unicode.Is(unicode.Cf, r): // byte-order marks, zero-width spaces, direction marks
		return -1
	case unicode.IsControl(r): // left by a wrong conversion; YAML refuses them even in a comment
		return utf8.RuneError
	case r == '‘' || r == '’':
		return '\''
	case r == '“' || r == '”':
		return '"'
	}
	return r
}

// readDocuments returns the documents that come before the first syntax error, and that error.
func readDocuments(text string) ([]*yaml.Node, *fault) {
	documents, err := decodeAll(text)
	if err == nil {
		return documents, nil
	}
	// The parser's own line is missing from some errors, and in others is where
	// the enclosing block began. The shortest start of the file that fails alike is nearer.
	lines := strings.SplitAfter(text, "\n")
	at := sort.Search(len(lines)-1, func(i int) bool {
		_, partial := decodeAll(strings.Join(lines[:i+1], ""))
		return partial != nil && partial.Error() == err.Error()
	})
	// It also reads ahead, so the error may have cost the whole document before it.
	if end := strings.LastIndex(strings.Join(lines[:at], ""), "\n---"); end >= 0 {
		documents, _ = decodeAll(text[:end])
	}
	message := "not valid YAML: " + errorPrefix.ReplaceAllString(err.Error(), "")
	switch line := lines[at]; {
	case tabIndent.MatchString(line):
		message = "the line is indented with a tab: YAML needs spaces"
	case strings.HasPrefix(line, "```"):
		message = "the line is a Markdown code fence: remove it"
	case tightColon.MatchString(line):
		message = "a space is missing after the colon"
	case at > 0 && tightColon.MatchString(lines[at-1]):
		at, message = at-1, "a space is missing after the colon"
	}
	return documents, &fault{at + 1, message}
}

var (
	errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
	tabIndent   = regexp.MustCompile(`^[ -]*\t`)
	tightColon  = regexp.MustCompile(`^[ -]*\w+:\S`)
)

func decodeAll(text string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return documents, err
		}
		documents = append(documents, document.Content...)
	}
}
