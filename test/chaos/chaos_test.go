//go:build tools && linux

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/test/cluster"
)

func TestThePromisesHoldThroughAShortRun(t *testing.T) {
	// The run builds these itself, where go test cannot see that its result depends on them.
	cluster.Must(cluster.Build("./cmd/router"))(t)
	cluster.Must(cluster.Build("./test/probe/host"))(t)
	cmd := exec.CommandContext(t.Context(), cluster.Must(cluster.Build("./test/chaos"))(t), "--seed=1", "--duration=30s", "--json")
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	var r report
	cluster.Check(t, json.Unmarshal(out, &r))
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(r.Logs, "run.log"))
		for line := range strings.Lines(string(log)) {
			if strings.Contains(line, "fault") {
				t.Log(strings.TrimSpace(line))
			}
		}
		t.Fatalf("%v; the logs are in %s", err, r.Logs)
	}
	if r.Faults-r.ByKind[deployFault]-r.ByKind[killNodeFault]-r.ByKind[raiseFault] < 15 || r.Traffic["rooms"] < 2*len(kinds()) || r.ByKind[deployFault] == 0 || r.ByKind[killNodeFault] == 0 {
		t.Errorf("the run did too little: %s", out)
	}
}
