package cluster

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

// NodesOf lists the Node processes in which a host runs builds. It finds them only on Linux.
func NodesOf(host int) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// A process that ends meanwhile reads as empty.
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		var state string
		var parent int
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent); err != nil || parent != host {
			continue
		}
		if command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); bytes.Contains(command, []byte("build.mjs")) {
			pids = append(pids, pid)
		}
	}
	return pids
}
