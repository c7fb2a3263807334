// Package scaffold writes a new TypeScript project: the folder template, and a copy of both SDKs.
//
// The project needs no registry. It never overwrites a file, and a write that fails leaves nothing behind.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Game is the game's file in a new project.
const Game = "game.ts"

// loader is the one file of the template that is compiled, and put beside the SDKs.
const loader = "strip-types.ts"

// A file whose real name would act on this repository ends in .in.
//
//go:embed all:template
var template embed.FS

// files holds contents by their paths in a project, with slashes.
type files map[string][]byte

// Write makes a project in a folder, which may exist.
func Write(dir string) error {
	if dir == "" {
		return errors.New("the folder's name is empty: give . for this one")
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file: name a folder for the project", dir)
	}
	project, err := projectFiles()
	if err != nil {
		return err
	}
	if taken := conflicts(dir, project); len(taken) > 0 {
		return fmt.Errorf("%s already has %s, so nothing was written: choose another folder", dir, strings.Join(taken, ", "))
	}
	w := writer{dir: dir}
	if err := w.write(project); err != nil {
		return errors.Join(fmt.Errorf("write the project: %w", err), w.undo())
	}
	return nil
}

func projectFiles() (files, error) {
	project := files{}
	err := eachFile(template, "template", func(name string, data []byte) (err error) {
		name = strings.TrimSuffix(strings.TrimPrefix(name, "template/"), ".in")
		if name == loader {
			data, err = compile(name, data)
			name = "vendor/" + asJavaScript(name)
		}
		project[name] = data
		return err
	})
	for _, sdk := range sdks {
		err = errors.Join(err, sdk.addTo(project))
	}
	return project, err
}

func eachFile(fsys fs.FS, root string, visit func(name string, data []byte) error) error {
	return fs.WalkDir(fsys, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(fsys, name)
		if err != nil {
			return err
		}
		return visit(name, data)
	})
}

// conflicts lists what a folder has of a project's. An SDK counts as one.
func conflicts(dir string, project files) (taken []string) {
	var names []string
	for name := range project {
		steps := strings.Split(name, "/")
		names = append(names, strings.Join(steps[:min(len(steps), 2)], "/"))
	}
	for _, sdk := range sdks {
		names = append(names, sdk.installed())
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			taken = append(taken, name)
		}
	}
	return taken
}

// writer remembers what it has made, so that it can take it back.
type writer struct {
	dir  string
	made []string
}

func (w *writer) write(project files) error {
	for _, name := range slices.Sorted(maps.Keys(project)) {
		if err := w.file(name, project[name]); err != nil {
			return err
		}
	}
	// These are the links that npm install would make. Windows lets few users make any, and gets copies.
	for _, sdk := range sdks {
		if w.link(sdk.installed(), "../../"+sdk.folder()) == nil {
			continue
		}
		for name, data := range project {
			if rest, ok := strings.CutPrefix(name, sdk.folder()+"/"); ok {
				if err := w.file(sdk.installed()+"/"+rest, data); err != nil {
					return err
				}
			}
		}
	}
	// With this, npm's scripts find roomd even if it is not on the PATH.
	if self, err := os.Executable(); err == nil {
		_ = w.link("node_modules/.bin/roomd", self)
	}
	return nil
}

func (w *writer) file(name string, data []byte) error {
	return w.create(filepath.Join(w.dir, name), func(path string) error {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		_, err = file.Write(data)
		if err = errors.Join(err, file.Close()); err != nil {
			_ = os.Remove(path)
		}
		return err
	})
}

func (w *writer) link(name, target string) error {
	return w.create(filepath.Join(w.dir, name), func(path string) error { return os.Symlink(filepath.FromSlash(target), path) })
}

// create makes the folders that a path lacks, and then the path.
func (w *writer) create(path string, create func(path string) error) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(parent); errors.Is(err, fs.ErrNotExist) && parent != path {
		if err := w.create(parent, func(path string) error { return os.Mkdir(path, 0o777) }); err != nil {
			return err
		}
	}
	err := create(path)
	if err == nil {
		w.made = append(w.made, path)
	}
	return err
}

func (w *writer) undo() (err error) {
	for _, path := range slices.Backward(w.made) {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}
