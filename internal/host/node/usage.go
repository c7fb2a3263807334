package node

import (
	"fmt"
	"os"
	"time"
)

// residentBytes is a process's memory. It is 0 on a system other than Linux.
func residentBytes(pid int) int64 { return secondNumber(pid, "statm") * int64(os.Getpagesize()) }

// timeQueued is how long a process's main thread has waited for a core. It is 0 on a system other than Linux.
func timeQueued(pid int) time.Duration { return time.Duration(secondNumber(pid, "schedstat")) }

func secondNumber(pid int, file string) (n int64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, _ = fmt.Sscan(string(text), new(int64), &n)
	return n
}
