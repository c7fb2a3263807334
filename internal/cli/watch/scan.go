package watch

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const separator = string(filepath.Separator)

// Options say which files count. Those in a .git or node_modules folder never do.
type Options struct {
	// Every, if set, is a longer time between polls. A file must stay the same for that long to be reported.
	Every time.Duration
	// Ignore lists more such folders, by path.
	Ignore []string
	// Match picks, by name, the files of a watched folder. Nil picks all.
	// Hidden files and folders, such as editors' own, are never picked.
	Match func(name string) bool
}

// scan finds the files that the absolute paths stand for now.
func (o Options) scan(paths []string) map[string]fs.FileInfo {
	files := map[string]fs.FileInfo{}
	for _, path := range paths {
		path, deep := strings.CutSuffix(path, separator+"...")
		switch info, err := os.Stat(path); {
		case err != nil || o.ignores(path):
		case info.IsDir():
			o.scanFolder(files, path, deep)
		case info.Mode().IsRegular():
			files[path] = info
		}
	}
	return files
}

func (o Options) scanFolder(files map[string]fs.FileInfo, folder string, deep bool) {
	entries, _ := os.ReadDir(folder) // one that cannot be read has no files
	for _, entry := range entries {
		switch path := filepath.Join(folder, entry.Name()); {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			if deep && !o.ignores(path) {
				o.scanFolder(files, path, deep)
			}
		case o.Match == nil || o.Match(entry.Name()):
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				files[path] = info
			}
		}
	}
}

func (o Options) ignores(path string) bool {
	path += separator
	return strings.Contains(path, separator+".git"+separator) || strings.Contains(path, separator+"node_modules"+separator) ||
		slices.ContainsFunc(o.Ignore, func(folder string) bool { return strings.HasPrefix(path, folder+separator) })
}

func absolute(paths []string) []string {
	all := make([]string, 0, len(paths))
	for _, path := range paths {
		// Windows would drop the dots.
		path, deep := strings.CutSuffix(filepath.FromSlash(path), separator+"...")
		if abs, err := filepath.Abs(path); err == nil {
			path = abs
		}
		if deep {
			path += separator + "..."
		}
		all = append(all, path)
	}
	return all
}
