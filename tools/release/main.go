// Command release builds roomd's archives and its npm packages, from the root of the checkout:
//
//	go run ./tools/release v1.0.0
//
// The same source, version and releases of Go and Node give the same bytes on any machine.
//
// It writes SHA256SUMS, @roomd/client, @roomd/game and five archives to dist/VERSION:
// Linux and macOS on amd64 and arm64, and a zip for Windows on amd64. Packing the
// npm packages needs Node 22 or later, with npm, which fetches the pinned compiler.
package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

const (
	allTargets    = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64"
	versionSymbol = "github.com/roomd-dev/roomd/internal/process.release"
	checksumFile  = "SHA256SUMS"
)

var (
	commands    = []string{"hostagent", "roomd", "router"}
	versionForm = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)
)

type release struct {
	Version  string   `arg:"" help:"Such as v1.0.0 or v1.1.0-rc.1."`
	Out      string   `help:"Folder to write to, which must be new or empty (default: dist/VERSION)." placeholder:"DIR"`
	Targets  []string `help:"Platforms to build for, separated by commas." default:"${targets}" enum:"${targets}"`
	NoClient bool     `help:"Leave out the npm packages, which need Node."`
}

func main() {
	var r release
	parsed := kong.Parse(&r, kong.Name("release"), kong.Vars{"targets": allTargets},
		kong.Description("Build an archive of roomd, router and hostagent for each platform, the npm packages @roomd/client and @roomd/game, and their checksums."))
	parsed.FatalIfErrorf(r.run())
}

func (r release) run() error {
	if !versionForm.MatchString(r.Version) {
		return fmt.Errorf("the version is %q: give one such as v1.0.0 or v1.1.0-rc.1", r.Version)
	}
	if r.Out == "" {
		r.Out = filepath.Join("dist", r.Version)
	}
	if old, _ := os.ReadDir(r.Out); len(old) > 0 {
		return fmt.Errorf("%s is not empty: remove it, or choose another --out", r.Out)
	}
	licence, err := os.ReadFile("LICENSE")
	if err != nil {
		return fmt.Errorf("%w: run this from the root of the checkout", err)
	}
	if err := os.MkdirAll(r.Out, 0o755); err != nil {
		return err
	}
	var sums []byte
	write := func(name string, data []byte) error {
		if err := os.WriteFile(filepath.Join(r.Out, name), data, 0o644); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), name)
		fmt.Println(filepath.Join(r.Out, name))
		return nil
	}
	for _, p := range npmPackages {
		if r.NoClient {
			break
		}
		name, data, err := p.pack(r.Version)
		if err != nil {
			return fmt.Errorf("pack @roomd/%s: %w", p.name, err)
		}
		if err := write(name, data); err != nil {
			return err
		}
	}
	for _, target := range slices.Compact(slices.Sorted(slices.Values(r.Targets))) {
		name, data, err := r.packPrograms(target, licence)
		if err != nil {
			return fmt.Errorf("build for %s: %w", target, err)
		}
		if err := write(name, data); err != nil {
			return err
		}
	}
	// Written last, so that a folder with checksums is a whole release.
	return os.WriteFile(filepath.Join(r.Out, checksumFile), sums, 0o644)
}

func (r release) packPrograms(target string, licence []byte) (name string, data []byte, err error) {
	system, arch, _ := strings.Cut(target, "/")
	files, err := r.build(system, arch)
	if err != nil {
		return "", nil, err
	}
	others, err := notices(system, arch)
	if err != nil {
		return "", nil, err
	}
	folder := fmt.Sprintf("roomd_%s_%s_%s", r.Version, system, arch)
	name, pack := folder+".tar.gz", packTar
	if system == "windows" {
		name, pack = folder+".zip", packZip
	}
	data, err = pack(folder, append(files, file{"LICENSE", 0o644, licence}, file{noticesFile, 0o644, others}))
	return name, data, err
}

func (r release) build(system, arch string) (files []file, err error) {
	dir, err := os.MkdirTemp("", "roomd-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	cmd := goCommand(system, arch, "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -X "+versionSymbol+"="+r.Version, "-o", dir)
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	for _, name := range commands {
		if system == "windows" {
			name += ".exe"
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		files = append(files, file{name, 0o755, data})
	}
	return files, nil
}

// goCommand runs go on the programs, for a platform.
func goCommand(system, arch string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	for _, command := range commands {
		cmd.Args = append(cmd.Args, "./cmd/"+command)
	}
	// The caller's own settings must not reach the binaries.
	cmd.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly", "GOWORK=off")
	cmd.Stderr = os.Stderr
	return cmd
}
