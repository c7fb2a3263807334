package scaffold

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// StripTypes returns a TypeScript file as JavaScript, which ends in its source map.
func StripTypes(file string) ([]byte, error) {
	source, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return transform(filepath.Base(file), source, api.SourceMapInline)
}

var ownImport = regexp.MustCompile(`((?:from |import[ (])"\.[^"]*)\.ts"`)

// compile makes a module that imports the compiled forms of its neighbours.
func compile(name string, source []byte) ([]byte, error) {
	code, err := transform(name, source, api.SourceMapNone)
	return ownImport.ReplaceAll(code, []byte(`$1.js"`)), err
}

func asJavaScript(name string) string { return strings.TrimSuffix(name, ".ts") + ".js" }

func transform(name string, source []byte, sourceMap api.SourceMap) ([]byte, error) {
	result := api.Transform(string(source), api.TransformOptions{Loader: api.LoaderTS, Target: api.ES2022, Sourcefile: name, Sourcemap: sourceMap})
	if len(result.Errors) == 0 {
		return result.Code, nil
	}
	first := result.Errors[0]
	if at := first.Location; at != nil {
		name = fmt.Sprintf("%s:%d:%d", name, at.Line, at.Column+1)
	}
	return nil, fmt.Errorf("%s: %s", name, first.Text)
}
