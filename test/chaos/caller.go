package main

import (
	"fmt"
	"net"
	"os"
	"strings"
)

// callerAmong finds the node whose process made an accepted loopback connection,
// or nil. A host or a store has one address for all who call it, so only this
// tells its links apart.
func callerAmong(nodes []*node, conn net.Conn) *node {
	// The table is not read in one piece, and may miss a row while others come and go.
	for range 3 {
		socket := callingSocket(conn)
		for _, n := range nodes {
			if pid := n.pid(); socket != "" && pid != 0 && holds(pid, socket) {
				return n
			}
		}
	}
	return nil
}

// callingSocket names the other end of a connection as /proc/PID/fd does.
func callingSocket(conn net.Conn) string {
	port := func(addr net.Addr) string { return fmt.Sprintf(":%04X", addr.(*net.TCPAddr).Port) }
	from, to := port(conn.RemoteAddr()), port(conn.LocalAddr())
	table, _ := os.ReadFile("/proc/self/net/tcp")
	for row := range strings.Lines(string(table)) {
		if !strings.Contains(row, from) {
			continue
		}
		const local, remote, inode = 1, 2, 9
		if f := strings.Fields(row); len(f) > inode && strings.HasSuffix(f[local], from) && strings.HasSuffix(f[remote], to) {
			return "socket:[" + f[inode] + "]"
		}
	}
	return ""
}

func holds(pid int, socket string) bool {
	dir := fmt.Sprintf("/proc/%d/fd/", pid)
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if target, _ := os.Readlink(dir + file.Name()); target == socket {
			return true
		}
	}
	return false
}
