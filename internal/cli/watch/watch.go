// Package watch reports when source files are saved.
//
// It polls, so it behaves alike on every system and with every editor. A save
// is reported once, about 50 ms after its last write, and only if it changed
// what a file holds, or made it executable. A set so large that a poll takes
// over a millisecond or two is polled less often.
package watch

import (
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
)

const (
	pollEvery = 25 * time.Millisecond
	// pollShare keeps polling to one part in this many of a core.
	pollShare = 20
	// rewriteWithin is how long an editor gets to fill a file that it has emptied or removed.
	rewriteWithin = 300 * time.Millisecond
	// clockLag is how far behind the clock a file's time may be.
	clockLag = 10 * time.Millisecond
	maxAdded = 1024
)

// Watcher watches a set of files. Set and Add may be called during Wait.
type Watcher struct {
	options Options

	mu       sync.Mutex
	paths    []string
	added    []string // those of paths that Set keeps
	known    map[string]version
	reported time.Time // when Wait last returned, and so a build began
}

// version is a file as it was last reported.
type version struct {
	info fs.FileInfo
	sum  [sha256.Size]byte
}

// New makes a watcher with an empty set. Call it before the first build, so that
// it reports a save made during that build.
func New(options Options) *Watcher {
	options.Ignore = absolute(options.Ignore)
	return &Watcher{options: options, known: map[string]version{}, reported: time.Now()}
}

// Set replaces what is watched. A path is a file, which need not exist; or a folder,
// for the files in it; or a folder followed by "/...", for those at any depth.
//
// A file that is new to the set counts as changed if it was written after Wait
// last returned, since the build may have read it before that.
func (w *Watcher) Set(paths []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.options.scan(w.paths)
	w.paths = append(absolute(paths), w.added...)
	after := w.options.scan(w.paths)
	maps.DeleteFunc(w.known, func(path string, _ version) bool { return before[path] != nil && after[path] == nil })
	for path, info := range after {
		if _, known := w.known[path]; !known && info.ModTime().Before(w.reported.Add(-clockLag)) {
			w.known[path] = read(path, info)
		}
	}
}

// Add watches one more file for good, from what it holds now. Past 1,024 such files it does nothing.
func (w *Watcher) Add(path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	added := absolute([]string{path})
	if len(w.added) == maxAdded || slices.Contains(w.added, added[0]) {
		return
	}
	w.added, w.paths = append(w.added, added...), append(w.paths, added...)
	for path, info := range w.options.scan(added) {
		if _, known := w.known[path]; !known {
			w.known[path] = read(path, info)
		}
	}
}

// Wait returns the absolute paths of the files that were written, added or removed since
// it last returned, in order. It waits until there are some, and returns nil once ctx ends.
func (w *Watcher) Wait(ctx context.Context) []string {
	var s settling
	for {
		began := time.Now()
		if changed := w.poll(&s, began); len(changed) > 0 {
			return changed
		}
		if !task.Sleep(ctx, max(pollEvery, w.options.Every, pollShare*time.Since(began))) {
			return nil
		}
	}
}

// settling is the files at the last poll, and since when they have been so.
type settling struct {
	files map[string]fs.FileInfo
	since time.Time
}

func (w *Watcher) poll(s *settling, now time.Time) (changed []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	files := w.options.scan(w.paths)
	if s.files == nil || !maps.EqualFunc(files, s.files, same) {
		s.files, s.since = files, now
		return nil
	}
	touched := w.touched(files)
	halfSaved := slices.ContainsFunc(touched, func(path string) bool { return files[path] == nil || files[path].Size() == 0 })
	if halfSaved && now.Sub(s.since) < rewriteWithin {
		return nil
	}
	for _, path := range touched {
		old := w.known[path]
		if delete(w.known, path); files[path] != nil {
			w.known[path] = read(path, files[path])
		}
		if files[path] == nil || w.known[path].sum != old.sum || isExecutable(files[path]) && !isExecutable(old.info) {
			changed, w.reported = append(changed, path), now
		}
	}
	return changed
}

// touched lists, in order, the files that are not as they were last reported.
func (w *Watcher) touched(files map[string]fs.FileInfo) (paths []string) {
	for path, info := range files {
		if old, known := w.known[path]; !known || !same(old.info, info) {
			paths = append(paths, path)
		}
	}
	for path := range w.known {
		if files[path] == nil {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

func isExecutable(info fs.FileInfo) bool { return info != nil && info.Mode()&0o111 != 0 }

func same(a, b fs.FileInfo) bool {
	return a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size() && a.Mode() == b.Mode() && os.SameFile(a, b)
}

func read(path string, info fs.FileInfo) version {
	hash := sha256.New()
	if file, err := os.Open(path); err == nil { // the build reports a file that cannot be read
		defer file.Close()
		_, _ = io.Copy(hash, file)
	}
	// A save since info was taken must not pass for what the file held then.
	if now, err := os.Stat(path); err == nil && !same(info, now) {
		return version{info: info}
	}
	return version{info, [sha256.Size]byte(hash.Sum(nil))}
}
