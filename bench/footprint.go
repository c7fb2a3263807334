package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// family is a process and all that descend from it, each under its program and id. It needs Linux.
func family(pid int) map[string]int {
	program, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	all := map[string]int{fmt.Sprintf("%s-%d", strings.TrimSpace(string(program)), pid): pid}
	for _, child := range childrenOf(pid) {
		maps.Copy(all, family(child))
	}
	return all
}

// sumProc adds up the number that follows a label in a file of each process. It needs Linux.
func sumProc(processes map[string]int, file, label string) (total float64, _ error) {
	for _, pid := range processes {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
		var value float64
		if _, rest, _ := strings.Cut(string(text), "\n"+label); err == nil {
			_, err = fmt.Sscan(rest, &value)
		}
		if err != nil {
			return 0, fmt.Errorf("read %s of process %d: %w", label, pid, err)
		}
		total += value
	}
	return total, nil
}

// diskMB is the disk that a folder takes, with what is set aside beyond the ends of its files.
func diskMB(dir string) (float64, error) {
	// du fails if a file goes while it counts, and still prints the total.
	out, failed := exec.Command("du", "-sk", dir).Output()
	var kib float64
	if _, err := fmt.Sscan(string(out), &kib); err != nil {
		return 0, fmt.Errorf("measure %s with du: %w", dir, errors.Join(failed, err))
	}
	return kib * 1024 / 1e6, nil
}

func listParts(parts map[string]float64) string {
	var listed []string
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		listed = append(listed, fmt.Sprintf("%s %.1f", name, parts[name]))
	}
	return strings.Join(listed, ", ")
}
