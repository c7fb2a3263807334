// Package files reads the files that users keep: room types and queues in YAML, and
// rooms from `roomd rooms export`. It stands apart from roomtype so that games and
// clients do not link a YAML parser.
//
// A file is UTF-8, or UTF-16 if it begins with a byte order mark.
package files

import (
	"errors"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errNUL = errors.New("the file holds NUL bytes, as UTF-16 with no byte order mark does: save it as UTF-8")

// decode returns a file's text, with U+FFFD for bytes that are not text, and without the padding that old tools leave at its end.
func decode(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	text := strings.TrimRight(string(data), "\x00\x1a")
	if err == nil && strings.Contains(text, "\x00") {
		err = errNUL
	}
	return text, err
}
