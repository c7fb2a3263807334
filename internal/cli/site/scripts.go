package site

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
)

// Build bundles the pages' scripts, and returns the files that it read. A script
// that fails keeps its last bundle, or if it has none throws the error in the browser.
func (s *Site) Build() (files []string, err error) {
	before, scripts := *s.scripts.Load(), map[string][]byte{}
	files = s.pages()
	for _, name := range s.scriptsOf(files) {
		code, inputs, failure := s.bundle(name)
		if failure != nil {
			if code = before[name]; code == nil && s.public {
				code = []byte("throw new Error(\"this script could not be built: see the server's log\");\n")
			} else if code == nil {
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
	options := api.BuildOptions{
		EntryPoints: []string{"." + name}, AbsWorkingDir: dir, Outfile: "." + name + ".js",
		Bundle: true, Metafile: true, LogLevel: api.LogLevelSilent, Format: api.FormatESModule, Target: api.ES2022, JSX: api.JSXAutomatic,
		Sourcemap: api.SourceMapInline, Loader: loaders, Plugins: []api.Plugin{client(dir), s.withoutGame(), bundle.WasmModules},
	}
	if s.public {
		options.Sourcemap, options.MinifyWhitespace, options.MinifySyntax, options.MinifyIdentifiers = api.SourceMapNone, true, true, true
	}
	built := api.Build(options)
	files, err := bundle.Outcome(built, dir, "")
	if files = append(files, filepath.Join(dir, name)); err != nil {
		// Installing a missing package changes this file.
		return nil, append(files, filepath.Join(dir, "package.json")), err
	}
	code = built.OutputFiles[0].Contents
	for _, style := range built.OutputFiles[1:] {
		// It goes before the last line, which names the source map, or else first.
		last := strings.LastIndex(string(code), "//# sourceMappingURL=")
		code = slices.Insert(code, max(last, 0), fmt.Appendf(nil, addStyle, quote(string(style.Contents)))...)
	}
	return code, files, nil
}

var errImportsGame = errors.New("this would give players the game's code: write import type, and move what both need to a file of its own")

var errImportsBackend = errors.New("the backend client needs a backend's token, which a page must never have: call it from your server")

// withoutGame keeps the game, and the backend client, out of a script.
func (s *Site) withoutGame() api.Plugin {
	return api.Plugin{Name: "without the game", Setup: func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: "^" + clientPackage + "/backend$"}, func(api.OnResolveArgs) (api.OnResolveResult, error) {
			return api.OnResolveResult{}, errImportsBackend
		})
		build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: "file"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			if sameFile(args.Path, s.options.Game) {
				return api.OnLoadResult{}, errImportsGame
			}
			return api.OnLoadResult{}, nil
		})
	}}
}
