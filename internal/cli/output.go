package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/roomd-dev/roomd/internal/base/words"
)

// escape spells out whatever in text could act on a terminal or break a line.
func escape(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(text[:size])
		} else {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

// printJSON prints a value on one line.
func (e *Env) printJSON(value any) error {
	var raw, out bytes.Buffer
	encoder := json.NewEncoder(&raw)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Errorf("print JSON: %w", err)
	}
	// JSON lets C1 controls and direction marks through, and terminals obey them.
	for _, r := range raw.String() {
		if r == '\n' || unicode.IsGraphic(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	_, err := out.WriteTo(e.Stdout)
	return err
}

// printTable prints rows in aligned columns, escaped, with "-" for an empty cell.
func (e *Env) printTable(rows [][]string) error {
	w := tabwriter.NewWriter(e.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(escape(cell), "-")
		}
		if _, err := fmt.Fprintln(w, strings.Join(cells, "\t")); err != nil {
			return err
		}
	}
	return w.Flush()
}

// print prints value under --json, and otherwise the table.
func (e *Env) print(value any, table [][]string) error {
	if e.JSON {
		return e.printJSON(value)
	}
	return e.printTable(table)
}

// printLines prints each line escaped.
func (e *Env) printLines(lines ...string) error {
	for _, line := range lines {
		if _, err := fmt.Fprintln(e.Stdout, escape(line)); err != nil {
			return err
		}
	}
	return nil
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// plainTime is a deadline as JSON shows it.
func plainTime(t time.Time) time.Time { return t.UTC().Round(time.Millisecond) }

func neverNull(properties map[string]string) map[string]string {
	if properties == nil {
		return map[string]string{}
	}
	return properties
}

func age(now, since time.Time) string {
	return words.Duration(max(now.Sub(since), 0).Truncate(time.Second))
}
