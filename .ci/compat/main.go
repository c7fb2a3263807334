// Command compat compares roomd's public surface with the baseline beside it.
// Additions pass, and anything removed or changed fails.
//
// Run it as `.ci/run compat`, which supplies buf and node. docs/compatibility.md
// says what it sees and what it cannot.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const baseline = ".ci/compat/baseline"

// scratch is a folder for what is built on the way.
var scratch string

// A surface is one part of the API, with one file in the baseline.
type surface struct {
	file   string
	record func(path string) error
	check  func(path string) error
}

var surfaces = []surface{
	protos("proto.binpb.gz", "proto"),
	protos("clusterpb.binpb.gz", "internal"),
	{"go.zip", recordGo, checkGo},
	listed("typescript.txt", declarations, newlyRequired),
	listed("routes.txt", routes),
	listed("flags.txt", flags),
	listed("keys.txt", keys),
	listed("metrics.txt", metrics),
}

func main() {
	root := flag.String("root", "../..", "the checkout")
	record := flag.Bool("record", false, "write the baseline again")
	flag.Parse()
	err := os.Chdir(*root)
	if err == nil {
		err = visit(*record, flag.Args())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// visit checks or records the named files of the baseline, or with no names all of them.
func visit(record bool, names []string) (err error) {
	for _, name := range names {
		if !slices.ContainsFunc(surfaces, func(s surface) bool { return s.file == name }) {
			return fmt.Errorf("%s is not a file of %s", name, baseline)
		}
	}
	if scratch, err = os.MkdirTemp("", "roomd-compat"); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	var failures []error
	for _, s := range surfaces {
		if len(names) > 0 && !slices.Contains(names, s.file) {
			continue
		}
		do := s.check
		if record {
			do = s.record
		}
		if err := do(filepath.Join(baseline, s.file)); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", s.file, err))
		} else {
			fmt.Printf("%s: ok\n", s.file)
		}
	}
	return errors.Join(failures...)
}

// buildCommands puts the three programs in scratch.
var buildCommands = sync.OnceValue(func() error {
	_, err := run("go", "build", "-o", scratch, "./cmd/...")
	return err
})

// protos is a module of buf.yaml, which has its rules.
func protos(file, module string) surface {
	return surface{
		file: file,
		record: func(path string) error {
			_, err := run("buf", "build", module, "--exclude-source-info", "--output", path)
			return err
		},
		check: func(path string) error {
			_, err := run("buf", "breaking", module, "--against", path, "--exclude-imports")
			return err
		},
	}
}

// listed is a surface of one fact a line, where no line may go. Any further rules find additions that break.
func listed(file string, list func() ([]string, error), rules ...func(recorded, now []string) (breaks []string)) surface {
	return surface{
		file: file,
		record: func(path string) error {
			now, err := list()
			if err != nil {
				return err
			}
			if len(now) == 0 {
				return errors.New("found nothing to record")
			}
			slices.Sort(now)
			return os.WriteFile(path, []byte(strings.Join(slices.Compact(now), "\n")+"\n"), 0o644)
		},
		check: func(path string) error {
			data, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			now, err := list()
			if err != nil {
				return err
			}
			var recorded, breaks []string
			for line := range strings.Lines(string(data)) {
				line = strings.TrimSpace(line)
				if recorded = append(recorded, line); !slices.Contains(now, line) {
					breaks = append(breaks, "removed or changed: "+line)
				}
			}
			for _, rule := range rules {
				breaks = append(breaks, rule(recorded, now)...)
			}
			return broken(breaks)
		},
	}
}

func broken(breaks []string) error {
	if len(breaks) == 0 {
		return nil
	}
	return errors.New("breaks compatibility:\n\t" + strings.Join(breaks, "\n\t"))
}

// run returns a program's standard output.
func run(program string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, &stdout, &stderr)
	}
	return stdout.String(), nil
}
