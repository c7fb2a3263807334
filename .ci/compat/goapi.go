package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

// publicPackages loads the importable packages that the promise covers, by path.
// The generated package is left to buf, which knows that a new call is no break.
func publicPackages() (map[string]*types.Package, error) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, "./sdk/...", "./games/...")
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(loaded) > 0 {
		return nil, errors.New("the packages do not compile")
	}
	public := map[string]*types.Package{}
	for _, p := range loaded {
		if p.Name != "main" && !strings.Contains(p.PkgPath+"/", "/internal/") {
			public[p.PkgPath] = p.Types
		}
	}
	return public, nil
}

// recordGo writes each package's export data. It has no positions or dates, so
// the same source gives the same file in any checkout.
func recordGo(path string) error {
	public, err := publicPackages()
	if err != nil {
		return err
	}
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, name := range slices.Sorted(maps.Keys(public)) {
		entry, err := archive.Create(name)
		if err != nil {
			return err
		}
		if err := gcexportdata.Write(entry, token.NewFileSet(), public[name]); err != nil {
			return fmt.Errorf("write %s: %w", name, err)
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o644)
}

func checkGo(path string) (breaks []string, _ error) {
	recorded, err := readGo(path)
	if err != nil {
		return nil, err
	}
	public, err := publicPackages()
	if err != nil {
		return nil, err
	}
	for _, old := range recorded {
		now, ok := public[old.Path()]
		if !ok {
			breaks = append(breaks, old.Path()+": removed")
			continue
		}
		for _, change := range apidiff.Changes(old, now).Changes {
			if !change.Compatible {
				breaks = append(breaks, old.Path()+": "+change.Message)
			}
		}
	}
	return breaks, nil
}

func readGo(path string) (recorded []*types.Package, err error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	for _, entry := range archive.File {
		data, err := entry.Open()
		if err != nil {
			return nil, err
		}
		p, err := gcexportdata.Read(data, token.NewFileSet(), map[string]*types.Package{}, entry.Name)
		if err := errors.Join(err, data.Close()); err != nil {
			return nil, fmt.Errorf("read %s: %w", entry.Name, err)
		}
		recorded = append(recorded, p)
	}
	return recorded, nil
}
