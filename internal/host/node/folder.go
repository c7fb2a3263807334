package node

import (
	"encoding/binary"
	"errors"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	bundleFile = "build.mjs"
	// markFile is where a process writes what it is running, before it runs it: a slot,
	// an event's id as a float64, and an input's place.
	markFile = "running"
	markSize = 16
)

// folder holds one process's files. It is removed once the process has loaded
// them, so that a host which is killed leaves none behind.
type folder struct {
	dir   string
	marks *os.File
}

func newFolder(bundle []byte) (f folder, err error) {
	made, err := os.MkdirTemp("", "roomd-build-")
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
	var data [markSize]byte
	_, _ = f.marks.ReadAt(data[:], 0) // it is empty until the first
	order := binary.LittleEndian
	return mark{order.Uint32(data[:]), place{uint64(math.Float64frombits(order.Uint64(data[4:]))), order.Uint32(data[12:])}}
}

// foreignFrames matches the frames of a stack that are Node's or the runner's.
var foreignFrames = regexp.MustCompile(`(?m)\n    at (.*[( ])?(node:|@roomd[/\\]game|<anonymous>).*$`)

// tidy makes the paths in a stack those of the game's source, which the source map gives as if it were in this folder.
func (f folder) tidy(text string) string {
	asURL := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(f.dir), "/") + "/"}
	text = strings.NewReplacer(asURL.String(), "", f.dir+string(filepath.Separator), "").Replace(text)
	return foreignFrames.ReplaceAllString(text, "")
}
