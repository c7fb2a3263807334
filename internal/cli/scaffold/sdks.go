package scaffold

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"

	"github.com/roomd-dev/roomd/sdk/game"
	"github.com/roomd-dev/roomd/sdk/ts"
)

// sdk is one of roomd's npm packages. A project gets its TypeScript, for the types, and JavaScript to run.
type sdk struct {
	name   string // without @roomd/
	source fs.FS
}

var sdks = []sdk{{"game", game.Source}, {"client", ts.Source}}

func (s sdk) folder() string    { return "vendor/roomd-" + s.name }
func (s sdk) installed() string { return "node_modules/@roomd/" + s.name }

func (s sdk) addTo(project files) error {
	return eachFile(s.source, ".", func(name string, data []byte) (err error) {
		switch module, isSource := strings.CutPrefix(name, "src/"); {
		case strings.HasPrefix(module, "runner/"): // only builds hold it
			return nil
		case isSource:
			project[s.folder()+"/dist/"+asJavaScript(module)], err = compile(name, data)
		case name == "package.json":
			data, err = vendoredManifest(data)
		}
		project[s.folder()+"/"+name] = data
		return err
	})
}

// vendoredManifest leaves out the tools, which npm would install for a linked package, and takes types from the source.
func vendoredManifest(data []byte) ([]byte, error) {
	var manifest map[string]any
	var paths struct{ Exports map[string]any }
	for _, into := range []any{&manifest, &paths} {
		if err := json.Unmarshal(data, into); err != nil {
			return nil, fmt.Errorf("read an SDK's package.json: %w", err)
		}
	}
	// The order counts: the first that fits is taken.
	type conditions struct {
		Types   string `json:"types"`
		Default string `json:"default"`
	}
	exports := map[string]conditions{}
	for entry, target := range paths.Exports {
		if conditional, ok := target.(map[string]any); ok {
			target = conditional["default"]
		}
		script, ok := target.(string)
		if !ok {
			return nil, fmt.Errorf("read an SDK's package.json: the export %s has no default", entry)
		}
		exports[entry] = conditions{"./src/" + strings.TrimSuffix(strings.TrimPrefix(script, "./dist/"), ".js") + ".ts", script}
	}
	manifest["exports"], manifest["private"] = exports, true
	for _, key := range []string{"scripts", "devDependencies", "files", "engines"} {
		delete(manifest, key)
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(manifest)
	return out.Bytes(), err
}
