package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// wireRules replaces buf.yaml's rules for the API with those of the wire alone.
const wireRules = `{"version":"v2","modules":[{"path":"proto"}],"breaking":{"use":["WIRE"]}}`

// recordProtos records a module of buf.yaml.
func recordProtos(module string) func(path string) error {
	return func(path string) error {
		_, err := run("buf", "build", module, "--exclude-source-info", "--output", path)
		return err
	}
}

// checkAPIProtos treats the API's wire format as stored, since records, logs and events embed its messages.
func checkAPIProtos(path string) ([]string, error) {
	if err := inexcusable(bufBreaks("proto", path, "--config", wireRules)); err != nil {
		return nil, err
	}
	return bufBreaks("proto", path)
}

func checkStoredProtos(path string) ([]string, error) {
	return nil, inexcusable(bufBreaks("internal", path))
}

func inexcusable(breaks []string, err error) error {
	if err != nil || len(breaks) == 0 {
		return err
	}
	return fmt.Errorf("breaks the wire format of stored data, which %s cannot excuse: add a new field, and reserve the number of one that goes:\n\t%s",
		changelog, strings.Join(breaks, "\n\t"))
}

func bufBreaks(module, against string, flags ...string) (breaks []string, _ error) {
	const foundFaults = 100 // buf's exit status
	out, err := run("buf", append([]string{"breaking", module, "--against", against, "--exclude-imports", "--error-format=json"}, flags...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != foundFaults {
		return nil, err
	}
	for line := range strings.Lines(out) {
		var fault struct{ Type, Message string }
		if json.Unmarshal([]byte(line), &fault) != nil || fault.Type == "COMPILE" {
			return nil, err
		}
		breaks = append(breaks, fault.Message)
	}
	if len(breaks) == 0 {
		return nil, err
	}
	return breaks, nil
}
