package bundle

import (
	"slices"
	"testing"
)

const wasmHeader = "\x00asm\x01\x00\x00\x00"

func section(id byte, content string) string { return string([]byte{id, byte(len(content))}) + content }

// everyImport imports a function, a table, a memory, a global and a tag.
var everyImport = wasmHeader + section(0, "\x01x") + section(2, "\x05"+
	"\x01e\x01f\x00\x80\x01"+
	"\x01d\x01t\x01\x63\x00\x00\x01"+
	"\x01c\x01m\x02\x01\x01\x80\x02"+
	"\x01b\x01g\x03\x7f\x01"+
	"\x01b\x01x\x04\x00\x00") + section(7, "\x02\x03run\x00\x00\x06memory\x02\x00")

func TestAModulesImportsAndExportsAreFound(t *testing.T) {
	imports, exports, err := linksOf([]byte(everyImport))
	if err != nil || !slices.Equal(imports, []string{"b", "c", "d", "e"}) || !slices.Equal(exports, []string{"run", "memory"}) {
		t.Errorf("got %q, %q, %v", imports, exports, err)
	}
}

func FuzzAModuleThatIsCutShortIsRefused(f *testing.F) {
	f.Add([]byte(everyImport))
	f.Add([]byte(wasmHeader + section(7, "\xff\xff\xff\xff\x0f")))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, _, err := linksOf(data); err != nil {
			return
		}
		if _, _, err := linksOf(data[:len(data)-1]); err == nil {
			t.Error("it is still a module without its last byte")
		}
	})
}
