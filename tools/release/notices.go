package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const noticesFile = "THIRD_PARTY_NOTICES"

var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([-.].*)?$`)

// notices gathers the licences and notices of the modules that a platform's programs are linked from.
func notices(system, arch string) ([]byte, error) {
	const format = `{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}{{"\t"}}{{.Dir}}{{end}}{{end}}`
	out, err := goCommand(system, arch, "list", "-deps", "-f", format).Output()
	if err != nil {
		return nil, fmt.Errorf("list the modules: %w", err)
	}
	text := []byte("The programs contain the Go standard library, under the same licence as golang.org/x/sys, and these modules.\n")
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(out)))) {
		module, dir, found := strings.Cut(strings.TrimSpace(line), "\t")
		if !found {
			continue
		}
		if text, err = appendNotices(text, module, dir); err != nil {
			return nil, err
		}
	}
	return text, nil
}

func appendNotices(text []byte, module, dir string) ([]byte, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.IsDir() || !noticeName.MatchString(e.Name()) })
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s has no licence file", module)
	}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "\n==== %s: %s\n\n%s", module, entry.Name(), data)
	}
	return text, nil
}
