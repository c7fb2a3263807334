package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// What a game's bundle and a page's have in common.

const maxFaults = 10

// SDK supplies one of roomd's npm packages from this program, whatever copy the project has. Entries gives
// the file in source's folder src for each way to import it. Its own imports of other packages are looked for from dir.
func SDK(name string, source fs.FS, entries map[string]string, dir string) api.Plugin {
	return api.Plugin{Name: name, Setup: func(build api.PluginBuild) {
		for imported, file := range entries {
			build.OnResolve(api.OnResolveOptions{Filter: "^" + regexp.QuoteMeta(imported) + "$"}, func(api.OnResolveArgs) (api.OnResolveResult, error) {
				return api.OnResolveResult{Path: file, Namespace: name}, nil
			})
		}
		build.OnResolve(api.OnResolveOptions{Filter: `^\.`, Namespace: name}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			return api.OnResolveResult{Path: path.Join(path.Dir(args.Importer), args.Path), Namespace: name}, nil
		})
		build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: name}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			text, err := fs.ReadFile(source, "src/"+args.Path)
			return api.OnLoadResult{Contents: new(string(text)), Loader: api.LoaderTS, ResolveDir: dir}, err
		})
	}}
}

// Outcome returns the files that a build in dir has read, or else its faults and the files that hold them.
// A fault names its file as if that folder were shownDir.
func Outcome(built api.BuildResult, dir, shownDir string) (files []string, _ error) {
	var faults []error
	for _, message := range built.Errors {
		if at := message.Location; at != nil && at.Namespace == "" {
			files = append(files, filepath.Join(dir, at.File))
		}
		faults = append(faults, errors.New(describe(shownDir, message)))
	}
	if len(faults) > 0 {
		return files, errors.Join(faults[:min(len(faults), maxFaults)]...)
	}
	var meta struct{ Inputs map[string]struct{} }
	_ = json.Unmarshal([]byte(built.Metafile), &meta) // esbuild wrote it
	for _, name := range slices.Sorted(maps.Keys(meta.Inputs)) {
		if !strings.HasPrefix(name, "@roomd/") {
			name, _, _ = strings.Cut(name, " with { ")
			files = append(files, filepath.Join(dir, name))
		}
	}
	return slices.Compact(files), nil
}

// cause is the text of one of esbuild's messages, unless that hides what is wrong.
func cause(message api.Message) string {
	if at := message.Location; at != nil && at.Line == 1 && (strings.HasPrefix(at.LineText, "\xff\xfe") || strings.HasPrefix(at.LineText, "\xfe\xff")) {
		return "the file is UTF-16, which Node cannot read either: save it as UTF-8"
	}
	return message.Text
}

// describe gives a message with its place, as seen from the working folder.
func describe(dir string, message api.Message) string {
	text, at := cause(message), message.Location
	if strings.HasPrefix(text, "Could not resolve") && !strings.Contains(text, `".`) {
		text += ": install it with npm, beside the game"
		if at != nil && strings.HasSuffix(at.File, ".wasm") {
			text += `, or import this file with { type: "bytes" } and instantiate it yourself`
		}
	}
	switch {
	case at == nil:
		return text
	case strings.HasPrefix(at.File, ownFolder) && strings.HasPrefix(text, "No matching export"):
		return "the file exports no game: write export default defineGame({ ... })"
	}
	return fmt.Sprintf("%s:%d:%d: %s", filepath.Join(dir, at.File), at.Line, at.Column+1, text)
}
