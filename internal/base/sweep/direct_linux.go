package sweep

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// call reads or writes a socket or a pipe that never blocks, without telling the scheduler. If it were
// told, it would wake its monitor thread, which then polls every 20 µs until the process rests.
func call(trap uintptr, fd int, p []byte) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(trap, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), unix.MSG_NOSIGNAL, 0, 0)
	return int(n), errno
}

// Direct makes the reads and writes of a TCP or Unix connection cheaper for a process
// that wakes often and briefly. Unlike a swept one, it is never kept waiting.
func Direct(conn net.Conn) net.Conn {
	if socket, ok := conn.(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			return direct{conn, rawStream{raw, unix.SYS_RECVFROM, unix.SYS_SENDTO}}
		}
	}
	return conn
}

type direct struct {
	net.Conn
	stream rawStream
}

func (d direct) Read(p []byte) (int, error)  { return d.stream.Read(p) }
func (d direct) Write(p []byte) (int, error) { return d.stream.Write(p) }

// DirectPipe is Direct for an end of an os.Pipe that no other process has been given.
func DirectPipe(end *os.File) io.ReadWriter {
	if raw, err := end.SyscallConn(); err == nil {
		return rawStream{raw, unix.SYS_READ, unix.SYS_WRITE}
	}
	return end
}

// rawStream reads and writes with the system calls of these numbers.
type rawStream struct {
	raw         syscall.RawConn
	read, write uintptr
}

func (d rawStream) Read(p []byte) (int, error) {
	var n int
	var errno syscall.Errno
	switch err := d.raw.Read(func(fd uintptr) bool {
		n, errno = call(d.read, int(fd), p)
		return errno != syscall.EAGAIN
	}); {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, os.NewSyscallError("read", errno)
	case n == 0 && len(p) > 0:
		return 0, io.EOF
	}
	return n, nil
}

func (d rawStream) Write(p []byte) (written int, err error) {
	var errno syscall.Errno
	err = d.raw.Write(func(fd uintptr) bool {
		for n := 0; written < len(p); written += n {
			if n, errno = call(d.write, int(fd), p[written:]); errno != 0 {
				return errno != syscall.EAGAIN
			}
		}
		return true
	})
	if err == nil && errno != 0 {
		err = os.NewSyscallError("write", errno)
	}
	return written, err
}
