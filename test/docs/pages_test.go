// Package docs_test holds the manual to the product: its code compiles and runs, its
// room types and command lines parse, its links lead somewhere, and it has no
// block that nothing checks.
package docs_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var checkout = os.DirFS("../..")

// A page is a Markdown file, split into its fenced blocks and the rest.
type page struct {
	path   string
	prose  string
	blocks []block
}

type block struct{ where, language, text string }

var fence = regexp.MustCompile("(?ms)^ *(?:```|~~~)([^\n]*)\n(.*?)^ *(?:```|~~~)$")

func parsePage(name, text string) page {
	p := page{path: name, prose: fence.ReplaceAllString(text, "")}
	for _, at := range fence.FindAllStringSubmatchIndex(text, -1) {
		where := fmt.Sprintf("%s:%d", name, 1+strings.Count(text[:at[0]], "\n"))
		p.blocks = append(p.blocks, block{where, text[at[2]:at[3]], text[at[4]:at[5]]})
	}
	return p
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := fs.ReadFile(checkout, name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// files lists the project's own files with an extension.
func files(t *testing.T, extension string) (names []string) {
	t.Helper()
	err := fs.WalkDir(checkout, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		base := entry.Name()
		if entry.IsDir() && (base[0] == '.' || base == "node_modules" || base == "testdata") {
			return fs.SkipDir
		}
		if path.Ext(name) == extension {
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func manual(t *testing.T) (pages []page) {
	t.Helper()
	for _, name := range files(t, ".md") {
		pages = append(pages, parsePage(name, read(t, name)))
	}
	return pages
}

// blocks returns the manual's blocks in one language. There must be some.
func blocks(t *testing.T, language string) (found []block) {
	t.Helper()
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			if b.language == language {
				found = append(found, b)
			}
		}
	}
	if len(found) == 0 {
		t.Fatalf("the manual has no block of %s", language)
	}
	return found
}

// blocksOf returns one page's blocks in one language. There must be some.
func blocksOf(t *testing.T, name, language string) []block {
	t.Helper()
	found := slices.DeleteFunc(parsePage(name, read(t, name)).blocks, func(b block) bool { return b.language != language })
	if len(found) == 0 {
		t.Fatalf("%s has no block of %s", name, language)
	}
	return found
}
