package cli

import (
	"bytes"
	"encoding/json"
	"testing"
)

func FuzzInputLinesKeepTheirNumbersAndNames(f *testing.F) {
	f.Add([]byte("\ufeff{\"name\":\"add\",\"body\":{\"n\":1}}\r\n\n{\"name\":\"x\"}\n[1]"))
	f.Fuzz(func(t *testing.T, input []byte) {
		given := bytes.Split(input, []byte("\n"))
		lines := make(chan inputLine, len(given))
		readLines(t.Context(), bytes.NewReader(input), lines)
		for line := range lines {
			if !bytes.Contains(given[line.number-1], line.text) {
				t.Fatalf("line %d is %q, and was read as %q", line.number, given[line.number-1], line.text)
			}
			name, body, err := parseCommand(line.text)
			if err != nil {
				continue
			}
			again, err := json.Marshal(map[string]any{"name": name, "body": body})
			if err != nil {
				t.Fatal(err)
			}
			if same, _, err := parseCommand(again); err != nil || name == "" || same != name {
				t.Fatalf("the name %q became %q: %v", name, same, err)
			}
		}
	})
}
