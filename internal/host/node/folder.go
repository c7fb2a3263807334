package node

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
)

const (
	bundleFile = "build.mjs"
	// markFile is where a process writes what it is running, before it runs it: a slot,
	// an event's id as a float64, an input's place, and an actor's length and name.
	markFile = "running"
	markSize = 20

	folderPrefix = "roomd-build-"
)

// folder holds one process's files. It is removed once the process has opened
// them, so that a host which is killed leaves none behind.
type folder struct {
	dir   string
	marks *os.File
}

func newFolder(bundle []byte) (f folder, err error) {
	made, err := os.MkdirTemp("", folderPrefix)
	if err != nil {
		return f, err
	}
	// The permission model compares real paths.
	if f.dir, err = filepath.EvalSymlinks(made); err == nil {
		err = os.WriteFile(filepath.Join(f.dir, bundleFile), bundle, 0o600)
	}
	if err == nil {
		f.marks, err = os.Create(filepath.Join(f.dir, markFile))
	}
	if err != nil {
		return f, errors.Join(err, os.RemoveAll(made))
	}
	return f, nil
}

// sweepFolders removes those of hosts that were killed in the moment when Node was starting.
func sweepFolders() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), folderPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 2*loadLimit {
			_ = os.RemoveAll(filepath.Join(os.TempDir(), entry.Name()))
		}
	}
}

// unlink fails on Windows while the files are open, and close tries again.
func (f folder) unlink() { _ = os.RemoveAll(f.dir) }

func (f folder) close() {
	_ = f.marks.Close()
	f.unlink()
}

// mark is what a process is running.
type mark struct {
	slot uint32 // 0 for no room
	place
}

func (f folder) mark() mark {
	var data [markSize + limits.Text]byte
	_, _ = f.marks.ReadAt(data[:], 0) // it is empty until the first
	order := binary.LittleEndian
	actor := data[markSize:][:min(order.Uint32(data[16:]), limits.Text)]
	return mark{order.Uint32(data[:]), place{uint64(math.Float64frombits(order.Uint64(data[4:]))), order.Uint32(data[12:]), string(actor)}}
}

// foreignFrames matches the frames of a stack that are Node's or the runner's.
var foreignFrames = regexp.MustCompile(`(?m)\n    at (.*[( ])?((node:|@roomd[/\\]game).*|<anonymous>\)?)$`)

// sourcePaths matches a file of the game's source, under the root that package bundle gives its source map.
var sourcePaths = regexp.MustCompile(`roomd-source:[^:\n]*`)

// tidy makes the paths in a stack those of the game's source, as seen from its main file.
func (f folder) tidy(text string) string {
	asURL := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(f.dir), "/") + "/"}
	text = strings.NewReplacer(asURL.String(), "", f.dir+string(filepath.Separator), "").Replace(text)
	text = sourcePaths.ReplaceAllStringFunc(text, func(source string) string {
		_, path, _ := strings.Cut(source, ":")
		plain, _ := url.PathUnescape(path)
		return cmp.Or(plain, path)
	})
	return foreignFrames.ReplaceAllString(text, "")
}
