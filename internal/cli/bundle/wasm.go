package bundle

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// WasmModules makes a .wasm file an ES module, as Node does and wasm-pack's
// packages expect. Imported with { type: "bytes" }, it is left to esbuild.
var WasmModules = api.Plugin{Name: "wasm", Setup: func(build api.PluginBuild) {
	build.OnLoad(api.OnLoadOptions{Filter: `\.wasm$`, Namespace: "file"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		if args.With["type"] == "bytes" {
			return api.OnLoadResult{}, nil
		}
		data, err := os.ReadFile(args.Path)
		if err != nil {
			return api.OnLoadResult{}, err
		}
		name := filepath.Base(args.Path)
		imports, exports, err := linksOf(data)
		if err != nil {
			return api.OnLoadResult{}, fmt.Errorf("read %s: %w", name, err)
		}
		return api.OnLoadResult{Contents: new(wasmSource(name, imports, exports)), ResolveDir: filepath.Dir(args.Path)}, nil
	})
}}

func wasmSource(file string, imports, exports []string) string {
	var source, given strings.Builder
	fmt.Fprintf(&source, "import bytes from %s with { type: \"bytes\" };\n", quote("./"+file))
	for i, module := range imports {
		fmt.Fprintf(&source, "import * as import%d from %s;\n", i, quote(module))
		fmt.Fprintf(&given, "%s: import%d, ", quote(module), i)
	}
	fmt.Fprintf(&source, "const instance = new WebAssembly.Instance(new WebAssembly.Module(bytes), { %s});\n", &given)
	for i, name := range exports {
		fmt.Fprintf(&source, "const export%d = instance.exports[%s]; export { export%[1]d as %[2]s };\n", i, quote(name))
	}
	return source.String()
}

// quote gives a JavaScript string.
func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

var errNotWasm = errors.New("it is not a WebAssembly module")

// linksOf lists the modules that a WebAssembly binary imports from, and the names that it exports.
func linksOf(data []byte) (imports, exports []string, err error) {
	const importSection, exportSection = 2, 7
	sections, ok := bytes.CutPrefix(data, []byte("\x00asm\x01\x00\x00\x00"))
	if !ok {
		return nil, nil, errNotWasm
	}
	for file := (wasmReader{rest: sections}); len(file.rest) > 0; {
		id := file.number()
		section := wasmReader{rest: file.sized()}
		if id == importSection || id == exportSection {
			for n := section.number(); n > 0 && !section.broken; n-- {
				if name := string(section.sized()); id == importSection {
					imports = append(imports, name)
					section.skipImport()
				} else {
					exports = append(exports, name)
					section.skip(2) // a kind and an index
				}
			}
		}
		if file.broken || section.broken {
			return nil, nil, errNotWasm
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(imports))), exports, nil
}

// wasmReader gives zeros once it is broken.
type wasmReader struct {
	rest   []byte
	broken bool
}

func (r *wasmReader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		*r = wasmReader{broken: true}
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *wasmReader) skip(numbers uint64) {
	for range numbers {
		r.number()
	}
}

func (r *wasmReader) sized() (data []byte) {
	size := r.number()
	if size > uint64(len(r.rest)) {
		*r = wasmReader{broken: true}
		return nil
	}
	data, r.rest = r.rest[:size], r.rest[size:]
	return data
}

// skipImport passes an import's own name and its type.
func (r *wasmReader) skipImport() {
	const function, table, memory, global, tag = 0, 1, 2, 3, 4
	skipType := func() {
		if code := r.number(); code == 0x63 || code == 0x64 { // a reference, which names what it refers to
			r.skip(1)
		}
	}
	skipLimits := func() { r.skip(1 + r.number()&1) }
	r.sized()
	switch r.number() {
	case function:
		r.skip(1)
	case table:
		skipType()
		skipLimits()
	case memory:
		skipLimits()
	case global:
		skipType()
		r.skip(1)
	case tag:
		r.skip(2)
	default:
		*r = wasmReader{broken: true}
	}
}
