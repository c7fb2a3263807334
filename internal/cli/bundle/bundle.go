// Package bundle compiles a TypeScript game, with its packages and @roomd/game,
// into the one file that a host runs.
//
// It needs neither Node nor npm. The same source gives the same bytes in any folder.
package bundle

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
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
	files, err := Outcome(built, dir, filepath.Dir(file))
	if err != nil {
		result.Files = append(result.Files, files...)
		return result, err
	}
	result.Code, result.Files = built.OutputFiles[0].Contents, files
	return result, limits.CheckSize("the bundle of "+file, len(result.Code), limits.Bundle)
}

func fileURL(dir string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/") + "/"}).String()
}

var nativeAddOns = api.Plugin{Name: "native add-ons", Setup: func(build api.PluginBuild) {
	build.OnLoad(api.OnLoadOptions{Filter: `\.node$`}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		return api.OnLoadResult{}, fmt.Errorf("%s is a native add-on, which a host does not run: use a package in JavaScript or WebAssembly", filepath.Base(args.Path))
	})
}}

// ownFolder is how stacks and esbuild's messages name @roomd/game's files.
const ownFolder = "@roomd/game"

// ownPackage supplies @roomd/game from this program, whatever copy the project has, so that a build suits this release's hosts.
var ownPackage = SDK(ownFolder, game.Source, map[string]string{ownFolder: "index.ts", ownFolder + "/runner": "runner/main.ts"}, "")
