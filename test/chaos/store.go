package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
)

// storeVariable holds a embedded.Member as JSON, and makes this program that member.
const storeVariable = "CHAOS_STORE"

// leadFile exists while the member with this data folder takes itself for the leader.
func leadFile(dir string) string { return filepath.Clean(dir) + ".leads" }

// serveStore runs until the process is killed.
func serveStore(spec string) error {
	var member embedded.Member
	if err := json.Unmarshal([]byte(spec), &member); err != nil {
		return err
	}
	start := member.StartEtcd
	if strings.HasPrefix(member.Name, string(natsNode)) {
		start = func() (func() bool, error) { return member.StartNATS(logstream.First.Name()) }
	}
	leads, err := start()
	for led := false; err == nil; time.Sleep(100 * time.Millisecond) {
		switch was := led; {
		case leads() == was:
		case was:
			led, err = false, os.Remove(leadFile(member.Dir))
		default:
			led, err = true, os.WriteFile(leadFile(member.Dir), nil, 0o600)
		}
	}
	return err
}
