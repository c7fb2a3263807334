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

// leadFile lists what the member with this data folder takes itself for the leader of.
func leadFile(dir string) string { return filepath.Clean(dir) + ".leads" }

// serveStore runs until the process is killed.
func serveStore(spec string) error {
	var member embedded.Member
	if err := json.Unmarshal([]byte(spec), &member); err != nil {
		return err
	}
	leads, err := startStore(member)
	for was := ""; err == nil; time.Sleep(100 * time.Millisecond) {
		if led := strings.Join(leads(), " "); led != was {
			was, err = led, os.WriteFile(leadFile(member.Dir), []byte(led), 0o600)
		}
	}
	return err
}

func startStore(member embedded.Member) (leads func() []string, _ error) {
	if strings.HasPrefix(member.Name, string(etcdNode)) {
		isLeader, err := member.StartEtcd()
		return func() (led []string) {
			if isLeader() {
				led = append(led, string(etcdNode))
			}
			return led
		}, err
	}
	isLeader, err := member.StartNATS()
	return func() (led []string) {
		for stream := range logstream.UpTo(mostStreams) {
			if isLeader(stream.Name()) {
				led = append(led, stream.Name())
			}
		}
		return led
	}, err
}
