//go:build tools

package install

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/roomd-dev/roomd/internal/process/devfile"
	"github.com/roomd-dev/roomd/test/cluster"
)

const version = "v0.99.0-test"

// run adds env to the test's own environment, and returns standard output.
func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	return output(t, cmd)
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// The clone holds what is committed, so a file that git lacks fails this test.
func TestGoInstallFromAGitURL(t *testing.T) {
	root, dir := cluster.Must(cluster.Root())(t), t.TempDir()
	origin, bin := filepath.Join(dir, "roomd.git"), filepath.Join(dir, "bin")
	run(t, dir, nil, "git", "clone", "--bare", root, origin)
	run(t, origin, nil, "git", "tag", version)
	run(t, root, nil, "go", "mod", "download")
	run(t, dir, []string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + origin + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		"GIT_ALLOW_PROTOCOL=file", "GOPRIVATE=" + module, "GOBIN=" + bin,
		// A module cache of its own keeps the made-up version out of the real one, which serves the dependencies.
		"GOMODCACHE=" + filepath.Join(dir, "modules"), "GOSUMDB=off",
		"GOPROXY=file://" + run(t, root, nil, "go", "env", "GOMODCACHE") + "/cache/download",
		// With a release's flags, the two tests compile the dependencies once.
		"GOFLAGS=-trimpath -modcacherw", "CGO_ENABLED=0",
	}, "go", "install", "-ldflags=-s -w", module+"/cmd/...@"+version)
	checkInstalled(t, bin)
}

func TestAReleaseUnpacksRunsAndIsReproducible(t *testing.T) {
	release := func() (dir, sums string) {
		dir = t.TempDir()
		run(t, cluster.Must(cluster.Root())(t), nil, "go", "run", "./tools/release", "--out", dir, "--targets", runtime.GOOS+"/"+runtime.GOARCH, version)
		return dir, string(cluster.Must(os.ReadFile(filepath.Join(dir, "SHA256SUMS")))(t))
	}
	dir, sums := release()
	name := fmt.Sprintf("roomd_%s_%s_%s", version, runtime.GOOS, runtime.GOARCH)
	tarball, game := "roomd-client-"+version[1:]+".tgz", "roomd-game-"+version[1:]+".tgz"
	sum := func(file string) string {
		return fmt.Sprintf("%x  %s\n", sha256.Sum256(cluster.Must(os.ReadFile(filepath.Join(dir, file)))(t)), file)
	}
	if want := sum(tarball) + sum(game) + sum(name+".tar.gz"); sums != want {
		t.Errorf("the checksums are %q, want %q", sums, want)
	}
	checkClient(t, filepath.Join(dir, tarball))
	checkGame(t, filepath.Join(dir, game))
	run(t, dir, nil, "tar", "-xzf", name+".tar.gz")
	if licence := cluster.Must(os.ReadFile(filepath.Join(dir, name, "LICENSE")))(t); !bytes.Contains(licence, []byte("Apache License")) {
		t.Errorf("the licence is %.80q", licence)
	}
	notices := string(cluster.Must(os.ReadFile(filepath.Join(dir, name, "THIRD_PARTY_NOTICES")))(t))
	if !strings.Contains(notices, "==== github.com/evanw/esbuild v") || !strings.Contains(notices, "Evan Wallace") {
		t.Errorf("the notices lack esbuild's licence: %.200q", notices)
	}
	checkInstalled(t, filepath.Join(dir, name))
	t.Run("in production", func(t *testing.T) { checkProduction(t, filepath.Join(dir, name, "roomd")) })
	if _, again := release(); again != sums {
		t.Errorf("a second release is %q, and the first %q", again, sums)
	}
}

// checkClient installs the npm package in an empty folder, and imports it.
func checkClient(t *testing.T, tarball string) {
	dir := t.TempDir()
	run(t, dir, nil, "npm", "install", "--prefix", dir, "--offline", "--no-audit", "--no-fund", tarball)
	got := run(t, dir, nil, "node", "--input-type=module", "--eval", `
		import { Client } from "@roomd/client";
		import manifest from "./node_modules/@roomd/client/package.json" with { type: "json" };
		console.log(typeof Client.prototype.join, manifest.version);`)
	if want := "function " + version[1:]; got != want {
		t.Errorf("the import printed %q, want %q", got, want)
	}
	for _, name := range []string{"LICENSE", "dist/index.d.ts", "dist/binary/index.js"} {
		cluster.Must(os.Stat(filepath.Join(dir, "node_modules/@roomd/client", name)))(t)
	}
}

const gameAndTest = `import { defineGame, kind } from "@roomd/game";
import { testRoom } from "@roomd/game/testing";

const counters = kind("counter", { value: 0 });
const room = testRoom(defineGame({
  name: "count",
  version: 1,
  kinds: [counters],
  hooks: () => ({
    created(room) { counters.spawn(room, "total", { value: 40 }); },
    commands: { raise: (room) => ++counters.get(room, "total")!.value },
  }),
}));
const ann = room.join("ann");
ann.command("raise");
room.transfer();
const total: number = ann.command("raise");
// @ts-expect-error: the kind has no such field
room.get("counter", "total")?.missing;
console.log(total);
`

// checkGame installs the npm package in an empty folder, and there compiles and runs a game under its test kit.
func checkGame(t *testing.T, tarball string) {
	dir := t.TempDir()
	compiler := run(t, "../../sdk/game", nil, "node", "--print", `"typescript@" + require("./package.json").devDependencies.typescript`)
	run(t, dir, nil, "npm", "install", "--prefix", dir, "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund", tarball, compiler)
	cluster.Check(t, os.WriteFile(filepath.Join(dir, "game.mts"), []byte(gameAndTest), 0o600))
	run(t, dir, nil, filepath.Join(dir, "node_modules/.bin/tsc"), "--strict", "--module", "nodenext", "--skipLibCheck", "false", "game.mts")
	if got := run(t, dir, nil, "node", "game.mjs"); got != "42" {
		t.Errorf("the game printed %q, want 42", got)
	}
	cluster.Must(os.Stat(filepath.Join(dir, "node_modules/@roomd/game/LICENSE")))(t)
}

// checkInstalled uses the commands in an empty folder, with nothing else on PATH.
func checkInstalled(t *testing.T, bin string) {
	home := t.TempDir()
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), filepath.Join(bin, name), args...)
		cmd.Dir, cmd.Env = home, []string{"PATH=" + bin, "HOME=" + home, "ROOMD_VERSION=no flag reads this"}
		return cmd
	}
	for _, cmd := range []*exec.Cmd{command("roomd", "version"), command("router", "--version"), command("hostagent", "--version")} {
		if got := output(t, cmd); !strings.HasPrefix(got, "roomd "+version+" go") {
			t.Errorf("%s printed %q", cmd, got)
		}
	}
	var got struct {
		Version, OS             string
		EpochBefore, EpochAfter int
	}
	cluster.Check(t, json.Unmarshal([]byte(output(t, command("roomd", "version", "--json"))), &got))
	cluster.Check(t, json.Unmarshal([]byte(output(t, command("roomd", "demo", "--json"))), &got))
	if got.Version != version || got.OS != runtime.GOOS || got.EpochAfter <= got.EpochBefore {
		t.Errorf("version and demo gave %+v", got)
	}

	dev := command("roomd", "dev", "--grpc=127.0.0.1:0", "--http=127.0.0.1:0")
	dev.Stderr = t.Output()
	cluster.Check(t, dev.Start())
	defer func() {
		cluster.Check(t, dev.Process.Signal(syscall.SIGTERM))
		cluster.Check(t, dev.Wait())
	}()
	var file devfile.File
	cluster.Await(t, func() (err error) {
		file, err = devfile.Read(filepath.Join(home, devfile.DefaultDir))
		return err
	})
	if created := output(t, command("roomd", "rooms", "create", "tally", "--json")); !strings.Contains(created, `"running"`) {
		t.Errorf("the new room is %s", created)
	}
	// It needs the embedded @roomd/game to get as far as a host, which has no Node here.
	cluster.Check(t, os.WriteFile(filepath.Join(home, "game.ts"), []byte(`import { defineGame } from "@roomd/game"; export default defineGame({});`), 0o600))
	if out, _ := command("roomd", "deploy", "game.ts").CombinedOutput(); !bytes.Contains(out, []byte("install Node")) {
		t.Errorf("a deploy with no Node printed %q", out)
	}
	page, err := http.Get("http://" + file.Routers[0].HTTP + "/")
	cluster.Check(t, err)
	defer page.Body.Close()
	if body := cluster.Must(io.ReadAll(page.Body))(t); page.StatusCode != http.StatusOK || !bytes.Contains(body, []byte("<script")) {
		t.Errorf("the console is %s: %.200s", page.Status, body)
	}
}
