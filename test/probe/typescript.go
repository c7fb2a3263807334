package probe

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

//go:embed typescript/probe.ts typescript/harm.ts typescript/asks.ts
var typeScriptSource embed.FS

// TypeScript is one build of the probe in TypeScript. It has the Go probe's
// entities, and can take over its rooms. Of the commands it knows Count, Request, Spoil,
// Fail and Pad; typescript/probe.ts has a few more of its own.
type TypeScript struct {
	// Name is the game's.
	Name string
	// Label tells builds apart.
	Label string
	// Fixed keeps it from failing when it is told to.
	Fixed bool
	// Broken is how its ticks fail, from the fourth after each start.
	Broken Failure
	// Needs names an environment variable without which it does not load.
	Needs string
}

// The failures that only the TypeScript probe has.
const (
	Exit          Failure = "exit"           // process.exit
	Block         Failure = "block"          // a hang that uses no CPU
	Rejection     Failure = "rejection"      // a rejected promise that nothing handles
	LatePanic     Failure = "late-panic"     // a timeout that throws
	RepeatedPanic Failure = "repeated-panic" // an interval that throws
	LateHang      Failure = "late-hang"      // a timeout that never ends
	PromiseLoop   Failure = "promise-loop"   // an endless chain of promises
	FillHeap      Failure = "heap"           // with no end
	FillBuffers   Failure = "buffers"        // with no end
	FillWasm      Failure = "wasm"           // it keeps 200 MiB, and returns
	Leak          Failure = "leak"           // it keeps 8 MiB, and returns
)

// Write puts the build's source in an empty folder, and returns its main file.
func (b TypeScript) Write(dir string) (string, error) {
	options, err := json.Marshal(b)
	main := filepath.Join(dir, "game.ts")
	text := fmt.Appendf(nil, "import { probe } from \"./typescript/probe.ts\";\nexport default probe(%s);\n", options)
	return main, errors.Join(err, os.CopyFS(dir, typeScriptSource), os.WriteFile(main, text, 0o600))
}
