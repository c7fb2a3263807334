package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const changelog = "CHANGELOG.md"

// blankRow is the cells of a step to upgrade, before someone fills them in.
var blankRow = []string{"WHO IS AFFECTED", "THE STEP TO TAKE", "WHAT USERS GAIN"}

var (
	comment = regexp.MustCompile(`<!--.*?-->`)
	// inCell takes out what would end a table's cell or a comment.
	inCell = strings.NewReplacer("|", "/", "-->", "->", "\n", " ")
)

// tag names a break exactly, so that no row excuses one by chance. Readers of the changelog do not see it.
func tag(file, what string) string { return "<!-- " + file + ": " + inCell.Replace(what) + " -->" }

// unexplained fails, with the row to write, unless each break's tag is in a step of the coming release.
func unexplained(text, file string, breaks []string) error {
	var open, tags []string
	explained := strings.Join(steps(text), "\n")
	for _, what := range breaks {
		if !strings.Contains(explained, tag(file, what)) {
			open, tags = append(open, what), append(tags, tag(file, what))
		}
	}
	if len(open) == 0 {
		return nil
	}
	return fmt.Errorf("breaks compatibility:\n\t%s\nUndo that, unless users gain by it. If they do, add this row to the steps to upgrade under "+
		"\"## Unreleased\" in %s. Replace the words in capitals, and keep the comments, which may be spread over several rows:\n| %s %s |",
		strings.Join(open, "\n\t"), changelog, strings.Join(blankRow, " | "), strings.Join(tags, " "))
}

// steps returns the table rows under "Unreleased" that have every cell filled in.
func steps(text string) (rows []string) {
	unreleased := false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "## ") {
			unreleased = line == "## Unreleased"
		}
		if !unreleased || !strings.HasPrefix(line, "|") {
			continue
		}
		visible := strings.ReplaceAll(comment.ReplaceAllString(line, ""), `\|`, "/")
		cells := strings.Split(strings.TrimSuffix(visible[1:], "|"), "|")
		blank := func(cell string) bool {
			cell = strings.TrimSpace(cell)
			return cell == "" || slices.Contains(blankRow, cell)
		}
		if len(cells) == len(blankRow) && !slices.ContainsFunc(cells, blank) {
			rows = append(rows, line)
		}
	}
	return rows
}
