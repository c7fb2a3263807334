//go:build tools && linux

package typescript

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// physicsPackage also supplies the other tests' npm packages.
const physicsPackage = "../../examples/physics"

// installed is that package's node_modules.
var installed = sync.OnceValues(func() (string, error) {
	// Reading this makes go test see a change to it.
	if _, err := os.ReadFile(filepath.Join(physicsPackage, "package-lock.json")); err != nil {
		return "", err
	}
	modules := filepath.Join(physicsPackage, "node_modules")
	if _, err := os.Stat(modules); err != nil {
		if out, err := exec.Command("npm", "--prefix", physicsPackage, "ci", "--ignore-scripts", "--no-audit", "--no-fund").CombinedOutput(); err != nil {
			return "", fmt.Errorf("npm ci in %s: %w\n%s", physicsPackage, err, out)
		}
	}
	return filepath.Abs(modules)
})

// beside writes files next to a game's, and returns the game's.
func beside(t *testing.T, game string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(filepath.Dir(game), name)
		cluster.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		cluster.Check(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return game
}

func linkModules(t *testing.T, game, modules string) string {
	t.Helper()
	cluster.Check(t, os.Symlink(modules, filepath.Join(filepath.Dir(game), "node_modules")))
	return game
}

func (r rig) playOnce(game string) *probe.Player {
	return probe.Join(r.t, r, create(r.t, r.API, probe.Declare(r.t, r.API, probe.OfGame(game))), "ann")
}

func TestPackages(t *testing.T) {
	r := newRig(t, 1)
	modules := cluster.Must(installed())(t)
	r.run("modules of every format load", func(t *testing.T, r rig) {
		game := newName()
		r.deploy(beside(t, count(t, game, "const counters", `import common from "common";
import { modern } from "modern";
import rules from "./rules.json";
const waited = await new Promise((resolve) => setTimeout(resolve, 1, "waited"));
const counters`, "add(room", "all: () => [common.name, common.optional, modern, rules.name, waited].join(), add(room"), map[string]string{
			"rules.json": `{"name": "json"}`,
			"node_modules/common/index.js": `exports.name = require("path").basename("/a/common") + typeof __dirname;
try { require("absent"); } catch (error) { exports.optional = error.code; }`,
			"node_modules/modern/package.json": `{"type": "module", "exports": "./main.js"}`,
			"node_modules/modern/main.js": `import { createRequire } from "node:module";
const require = createRequire(import.meta.url), __filename = "modern";
export const modern = require("node:path").basename(__filename);`,
		}))
		if got := ask[string](t, r.playOnce(game), "all", nil); got != "commonstring,MODULE_NOT_FOUND,modern,json,waited" {
			t.Errorf("the modules gave %q", got)
		}
	})
	r.run("a require that cannot be bundled says so", func(t *testing.T, r rig) {
		file := beside(t, count(t, newName(), "const counters", `import "loader"; const counters`), map[string]string{
			"node_modules/loader/index.js": `require(process.platform + ".node");`,
		})
		r.refuses([]string{"deploy", file}, "cannot require linux.node", "native add-on", "node_modules/loader/index.js:1:")
	})
	r.run("a stack names a file in another folder as the game does", func(t *testing.T, r rig) {
		file := beside(t, count(t, newName(), "const counters", `import "../common é/100% rules.ts"; const counters`), map[string]string{
			"../common é/100% rules.ts": "\n[1].map(() => { throw new Error('no rules'); });",
		})
		r.refuses([]string{"deploy", file}, "no rules", "(../common é/100% rules.ts:2:")
	})
	r.run("zod and valibot check bodies", func(t *testing.T, r rig) {
		game := newName()
		r.deploy(linkModules(t, count(t, game, "const counters", `import { z } from "zod"; import * as v from "valibot"; const counters`,
			"add(room", `zod: { body: z.object({ size: z.number().default(7) }), run: (room, { body }) => body.size },
valibot: { body: v.object({ size: v.optional(v.number(), 7) }), run: (room, { body }) => body.size }, add(room`), modules))
		ann := r.playOnce(game)
		for _, name := range []string{"zod", "valibot"} {
			if got := ask[int](t, ann, name, struct{}{}); got != 7 {
				t.Errorf("%s gave the default %d", name, got)
			}
			err := send(t, ann, name, map[string]string{"size": "big"}).Answer(probe.Context(t), nil)
			if !errors.Is(err, client.ErrRejected) || !strings.Contains(err.Error(), "size") {
				t.Errorf("%s gave %v for a wrong size", name, err)
			}
		}
	})
}

type ball struct{ X, Y, VY float64 }

func TestThePhysicsExamplePlaysThroughAFailoverAndADeploy(t *testing.T) {
	r := newRig(t, 2, "--node-heap-mib=512")
	modules := cluster.Must(installed())(t)
	example := filepath.Join(physicsPackage, "game.ts")
	r.deploy(example)
	ann := probe.Join(t, r, create(t, r.API, "physics"), "ann")
	// Two balls on one line rest one on the other only if the engine knows of both.
	drop := func() (id string) {
		sent := send(t, ann, "drop", map[string]float64{"x": 0})
		cluster.Check(t, sent.Durable(probe.Context(t)))
		cluster.Check(t, sent.Answer(probe.Context(t), &id))
		return id
	}
	awaitRest := func(id string, height float64) {
		ann.AwaitView(id+" at rest", func(v *client.View) bool {
			b := probe.Get[ball](v, id)
			return math.Abs(b.Y-height) < 0.1 && math.Abs(b.VY) < 0.01
		})
	}
	first := drop()
	r.hostOf(ann).Kill()
	ann.AwaitResume(client.CauseFailover)
	awaitRest(first, 0.5)

	// The next build has the same engine as a .wasm module.
	text := string(cluster.Must(os.ReadFile(example))(t))
	mentions(t, text, "rapier2d-compat", "await RAPIER.init();")
	text = strings.NewReplacer("rapier2d-compat", "rapier2d", "await RAPIER.init();", "").Replace(text)
	r.deploy(linkModules(t, writeFile(t, "game.ts", text), modules))
	ann.AwaitResume(client.CauseTransfer)
	awaitRest(drop(), 1.5)
}
