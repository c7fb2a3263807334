package site

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
	"golang.org/x/net/html"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/roomd-dev/roomd/internal/cli/bundle"
	"github.com/roomd-dev/roomd/sdk/ts"
)

const maxFaults = 10

// Build bundles the pages' scripts, and returns the files that it read. A script
// that fails keeps its last bundle, or if it has none throws the error in the browser.
func (s *Site) Build() (files []string, err error) {
	before, scripts := *s.scripts.Load(), map[string][]byte{}
	files = s.pages()
	for _, name := range s.scriptsOf(files) {
		code, inputs, failure := s.bundle(name)
		if failure != nil {
			if code = before[name]; code == nil {
				code = fmt.Appendf(nil, "throw new Error(%s);\n", quote(failure.Error()))
			}
		}
		scripts[name], files, err = code, append(files, inputs...), errors.Join(err, failure)
	}
	s.scripts.Store(&scripts)
	return files, err
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

// pages lists those at the top of the folder, and the first even if it is missing.
func (s *Site) pages() []string {
	pages := []string{filepath.Join(s.options.Dir, Index)}
	entries, _ := os.ReadDir(s.options.Dir) // a folder that cannot be read has none
	for _, entry := range entries {
		if name := entry.Name(); name != Index && mediaType(name) == page && !isHidden(name) {
			pages = append(pages, filepath.Join(s.options.Dir, name))
		}
	}
	return pages
}

// scriptsOf lists the paths of the scripts that pages name, but for other sites' and those in the public folder.
func (s *Site) scriptsOf(pages []string) (names []string) {
	for _, page := range pages {
		for _, source := range scriptSources(page) {
			if u, err := url.Parse(source); err == nil && u.Scheme == "" && u.Host == "" && u.Path != "" {
				if name := path.Clean("/" + u.Path); s.find(name) == "" && !strings.HasPrefix(name, "/.") {
					names = append(names, name)
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func scriptSources(page string) (sources []string) {
	file, err := os.Open(page)
	if err != nil {
		return nil
	}
	defer file.Close()
	for tokens := html.NewTokenizer(asUTF8(file)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		for _, attribute := range token.Attr {
			if token.Data == "script" && attribute.Key == "src" {
				sources = append(sources, attribute.Val)
			}
		}
	}
	return sources
}

func asUTF8(text io.Reader) io.Reader {
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop))
}

// addStyle applies the styles that a script imports.
const addStyle = "document.head.append(Object.assign(document.createElement(\"style\"), { textContent: %s }));\n"

func (s *Site) bundle(name string) (code []byte, files []string, _ error) {
	dir := s.options.Dir
	loaders := map[string]api.Loader{}
	for extension, known := range media {
		if !strings.HasPrefix(known, "text/") {
			loaders[extension] = api.LoaderDataURL
		}
	}
	built := api.Build(api.BuildOptions{
		EntryPoints: []string{"." + name}, AbsWorkingDir: dir, Outfile: "." + name + ".js",
		Bundle: true, Metafile: true, LogLevel: api.LogLevelSilent, Format: api.FormatESModule, Target: api.ES2022,
		Sourcemap: api.SourceMapInline, Loader: loaders, Plugins: []api.Plugin{s.plugin(), bundle.WasmModules},
	})
	files = []string{filepath.Join(dir, name)}
	var faults []error
	for _, message := range built.Errors[:min(len(built.Errors), maxFaults)] {
		if at := message.Location; at != nil {
			files = append(files, filepath.Join(dir, at.File))
			message.Text = fmt.Sprintf("%s:%d:%d: %s", at.File, at.Line, at.Column+1, bundle.Cause(message))
		}
		faults = append(faults, errors.New(message.Text))
	}
	if len(faults) > 0 {
		return nil, files, errors.Join(faults...)
	}
	code = built.OutputFiles[0].Contents
	for _, style := range built.OutputFiles[1:] {
		// It goes before the last line, which names the source map.
		last := strings.LastIndex(string(code), "//# sourceMappingURL=")
		code = slices.Insert(code, max(last, 0), fmt.Appendf(nil, addStyle, quote(string(style.Contents)))...)
	}
	var meta struct{ Inputs map[string]struct{} }
	err := json.Unmarshal([]byte(built.Metafile), &meta)
	for input := range meta.Inputs {
		if !strings.HasPrefix(input, clientPackage) {
			input, _, _ = strings.Cut(input, " with { ")
			files = append(files, filepath.Join(dir, input))
		}
	}
	return code, files, err
}

const clientPackage = "@roomd/client"

var errImportsGame = errors.New("this would give players the game's code: write import type, and move what both need to a file of its own")

// plugin keeps the game out of a script, and supplies @roomd/client from this program, so that a page needs no npm.
func (s *Site) plugin() api.Plugin {
	entries := map[string]string{clientPackage: "index.ts", clientPackage + "/binary": "binary/index.ts"}
	return api.Plugin{Name: clientPackage, Setup: func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: `^@roomd/client(/binary)?$`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			return api.OnResolveResult{Path: entries[args.Path], Namespace: clientPackage}, nil
		})
		build.OnResolve(api.OnResolveOptions{Filter: `^\.`, Namespace: clientPackage}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			return api.OnResolveResult{Path: path.Join(path.Dir(args.Importer), args.Path), Namespace: clientPackage}, nil
		})
		build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: clientPackage}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			source, err := fs.ReadFile(ts.Source, "src/"+args.Path)
			return api.OnLoadResult{Contents: new(string(source)), Loader: api.LoaderTS, ResolveDir: s.options.Dir}, err
		})
		build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: "file"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			if sameFile(args.Path, s.options.Game) {
				return api.OnLoadResult{}, errImportsGame
			}
			return api.OnLoadResult{}, nil
		})
	}}
}
