package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// sockets knows which node holds each socket. A host or a store has one address
// for all who call it, so only this tells its links apart.
type sockets struct {
	mu      sync.Mutex
	holders map[string]*node
	read    time.Time // when the last reading began
}

// caller finds the node whose process made an accepted loopback connection, or nil if it has hung up.
//
// One reading of /proc serves all who wait for it. With one each, a busy machine
// falls behind, callers time out and dial again, and it never catches up.
func (s *sockets) caller(nodes []*node, conn net.Conn) (*node, error) {
	inode, err := socketInode(conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr))
	if errors.Is(err, syscall.ENOENT) || err == nil && inode == 0 {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("ask the kernel who made a connection: %w", err)
	}
	socket, asked := fmt.Sprintf("socket:[%d]", inode), time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holders[socket] == nil && s.read.Before(asked) {
		s.holders, s.read = map[string]*node{}, time.Now()
		for _, n := range nodes {
			dir := fmt.Sprintf("/proc/%d/fd/", n.pid())
			files, _ := os.ReadDir(dir) // it may be down
			for _, file := range files {
				target, _ := os.Readlink(dir + file.Name())
				s.holders[target] = n
			}
		}
	}
	return s.holders[socket], nil
}

// socketInode looks one IPv4 socket up as sock_diag(7) describes. Reading
// /proc/net/tcp takes so long that callers time out, and dial again and again.
func socketInode(local, remote *net.TCPAddr) (uint32, error) {
	const (
		sockDiagByFamily = 20
		header           = syscall.SizeofNlMsghdr
		requestSize      = 56 // of inet_diag_req_v2
		inodeAt          = 68 // in inet_diag_msg
		all              = ^uint32(0)
	)
	native := binary.NativeEndian
	request := make([]byte, header+requestSize)
	native.PutUint32(request, uint32(len(request)))
	native.PutUint16(request[4:], sockDiagByFamily)
	native.PutUint16(request[6:], syscall.NLM_F_REQUEST)
	request[header], request[header+1] = syscall.AF_INET, syscall.IPPROTO_TCP
	native.PutUint32(request[header+4:], all) // in any state
	id := request[header+8:]
	binary.BigEndian.PutUint16(id, uint16(local.Port))
	binary.BigEndian.PutUint16(id[2:], uint16(remote.Port))
	copy(id[4:], local.IP.To4())
	copy(id[20:], remote.IP.To4())
	native.PutUint32(id[40:], all) // with no cookie
	native.PutUint32(id[44:], all)

	kernel, err := syscall.Socket(syscall.AF_NETLINK, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, syscall.NETLINK_INET_DIAG)
	if err != nil {
		return 0, err
	}
	defer syscall.Close(kernel)
	if _, err := syscall.Write(kernel, request); err != nil {
		return 0, err
	}
	reply := make([]byte, 1024)
	if _, err := syscall.Read(kernel, reply); err != nil {
		return 0, err
	}
	if native.Uint16(reply[4:]) == syscall.NLMSG_ERROR {
		return 0, syscall.Errno(-int32(native.Uint32(reply[header:])))
	}
	return native.Uint32(reply[header+inodeAt:]), nil
}
