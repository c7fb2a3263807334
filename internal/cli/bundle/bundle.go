// Package bundle compiles a TypeScript game, with its packages and @roomd/game,
// into the one file that a host runs.
//
// It needs neither Node nor npm. The same source gives the same bytes in any folder.
package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/sdk/game"
)

// Options change a bundle. All are optional.
type Options struct {
	// ForDebugger puts the source, and its place on this machine, in the source map.
	ForDebugger bool
}

// Result is a bundle, or after an error only the files that are known to matter.
type Result struct {
	// Code ends in its source map.
	Code []byte
	// Files are the paths of all that it was made from.
	Files []string
	// Warnings each begin with a file and a line.
	Warnings []string
}

// The runner comes first, so that it is in place when the game's own code runs.
const entry = `import { serve } from "@roomd/game/runner";
import game from %s;
serve(game);
`

// Packages in CommonJS expect these, and an ES module has none of them.
const banner = `import { createRequire as __createRequire, isBuiltin as __isBuiltin } from "node:module";
var __filename = import.meta.filename, __dirname = import.meta.dirname, require = ((load) => Object.assign((name) => {
  if (__isBuiltin(name)) return load(name);
  throw Object.assign(new Error("cannot require " + name + ": a build holds only the modules that its source names in plain text, and no native add-on"), { code: "MODULE_NOT_FOUND" });
}, load))(__createRequire(import.meta.url));`

// sourceRoot makes each path in the source map a URL that Node leaves as it is, so that
// ../common/rules.ts is not resolved against a host's temporary folder. The host takes it off.
const sourceRoot = "roomd-source:"

// Game bundles the game that a file exports. Each line of an error in the source begins with a file and a line.
func Game(file string, options Options) (Result, error) {
	absolute, err := filepath.Abs(file)
	if err != nil {
		return Result{}, err
	}
	result := Result{Files: []string{absolute}}
	if info, err := os.Stat(file); err != nil {
		return result, fmt.Errorf("read the game: %w", err)
	} else if info.IsDir() {
		return result, fmt.Errorf("%s is a folder: name the game's file, such as %s", file, filepath.Join(file, "game.ts"))
	}
	// esbuild follows links, and paths from a linked folder would lead through the real one's name.
	dir, err := filepath.EvalSymlinks(filepath.Dir(absolute))
	if err != nil {
		return result, fmt.Errorf("read the game: %w", err)
	}
	build := api.BuildOptions{
		Stdin:         &api.StdinOptions{Contents: fmt.Sprintf(entry, quote("./"+filepath.Base(file))), ResolveDir: dir, Sourcefile: ownFolder + "/entry.js"},
		AbsWorkingDir: dir, Outfile: "build.mjs", Bundle: true, Metafile: true, LogLevel: api.LogLevelSilent,
		Platform: api.PlatformNode, Format: api.FormatESModule, Engines: []api.Engine{{Name: api.EngineNode, Version: "20.11"}},
		MainFields: []string{"main", "module"}, Banner: map[string]string{"js": banner},
		Sourcemap: api.SourceMapInline, SourcesContent: api.SourcesContentExclude, SourceRoot: sourceRoot,
		Plugins:     []api.Plugin{ownPackage, WasmModules, nativeAddOns},
		LogOverride: map[string]api.LogLevel{"unsupported-require-call": api.LogLevelWarning, "unsupported-dynamic-import": api.LogLevelWarning},
	}
	if options.ForDebugger {
		build.SourcesContent, build.SourceRoot = api.SourcesContentInclude, fileURL(dir)
	}
	built := api.Build(build)
	for _, message := range built.Warnings {
		result.Warnings = append(result.Warnings, describe(filepath.Dir(file), message))
	}
	var faults []error
	for _, message := range built.Errors {
		if at := message.Location; at != nil && at.Namespace == "" {
			result.Files = append(result.Files, filepath.Join(dir, at.File))
		}
		faults = append(faults, errors.New(describe(filepath.Dir(file), message)))
	}
	if len(faults) > 0 {
		return result, errors.Join(faults[:min(len(faults), maxFaults)]...)
	}
	result.Code, result.Files = built.OutputFiles[0].Contents, inputs(dir, built.Metafile)
	return result, limits.CheckSize("the bundle of "+file, len(result.Code), limits.Bundle)
}

const maxFaults = 10

func fileURL(dir string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/") + "/"}).String()
}

// Cause is the text of one of esbuild's messages, unless that hides what is wrong.
func Cause(message api.Message) string {
	if at := message.Location; at != nil && at.Line == 1 && (strings.HasPrefix(at.LineText, "\xff\xfe") || strings.HasPrefix(at.LineText, "\xfe\xff")) {
		return "the file is UTF-16, which Node cannot read either: save it as UTF-8"
	}
	return message.Text
}

// describe gives a message with its place, as seen from the working folder.
func describe(dir string, message api.Message) string {
	text, at := Cause(message), message.Location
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

func inputs(dir, metafile string) (files []string) {
	var meta struct{ Inputs map[string]struct{} }
	_ = json.Unmarshal([]byte(metafile), &meta) // esbuild wrote it
	for _, name := range slices.Sorted(maps.Keys(meta.Inputs)) {
		if !strings.HasPrefix(name, ownFolder) {
			name, _, _ = strings.Cut(name, " with { ")
			files = append(files, filepath.Join(dir, name))
		}
	}
	return slices.Compact(files)
}

var nativeAddOns = api.Plugin{Name: "native add-ons", Setup: func(build api.PluginBuild) {
	build.OnLoad(api.OnLoadOptions{Filter: `\.node$`}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		return api.OnLoadResult{}, fmt.Errorf("%s is a native add-on, which a host does not run: use a package in JavaScript or WebAssembly", filepath.Base(args.Path))
	})
}}

// ownFolder is how stacks and esbuild's messages name @roomd/game's files.
const ownFolder = "@roomd/game"

// ownPackage supplies @roomd/game from this program, whatever copy the project has, so that a build suits this release's hosts.
var ownPackage = api.Plugin{Name: ownFolder, Setup: func(build api.PluginBuild) {
	entries := map[string]string{"@roomd/game": "index.ts", "@roomd/game/runner": "runner/main.ts"}
	build.OnResolve(api.OnResolveOptions{Filter: `^@roomd/game(/runner)?$`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		return api.OnResolveResult{Path: entries[args.Path], Namespace: ownFolder}, nil
	})
	build.OnResolve(api.OnResolveOptions{Filter: `^\.`, Namespace: ownFolder}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		return api.OnResolveResult{Path: path.Join(path.Dir(args.Importer), args.Path), Namespace: ownFolder}, nil
	})
	build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: ownFolder}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		source, err := fs.ReadFile(game.Source, "src/"+args.Path)
		return api.OnLoadResult{Contents: new(string(source)), Loader: api.LoaderTS}, err
	})
}}
