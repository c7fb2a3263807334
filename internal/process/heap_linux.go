package process

import (
	"os"
	"syscall"
	"unsafe"
)

// dropPages gives back the memory behind a slice of zeros, which still reads as zeros.
func dropPages(zeros []byte) {
	page := os.Getpagesize()
	skipped := int(-uintptr(unsafe.Pointer(unsafe.SliceData(zeros))) % uintptr(page))
	_ = syscall.Madvise(zeros[skipped:][:len(zeros)-page], syscall.MADV_DONTNEED) // only memory rests on it
}
