package backup

import (
	"bytes"
	"io"
	"slices"

	"github.com/roomd-dev/roomd/internal/base/limits"
)

// Sender writes a file as the chunks of a stream. None is empty.
type Sender func(chunk []byte) error

func (send Sender) Write(p []byte) (n int, _ error) {
	for chunk := range slices.Chunk(p, limits.BackupChunk) {
		if err := send(bytes.Clone(chunk)); err != nil { // gRPC may keep what it is given
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

// Receiver reads a file from the chunks of a stream, until next fails or gives io.EOF.
func Receiver(next func() ([]byte, error)) io.Reader { return &receiver{next: next} }

type receiver struct {
	next func() ([]byte, error)
	left []byte
	err  error
}

func (r *receiver) Read(p []byte) (int, error) {
	for len(r.left) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.left, r.err = r.next()
	}
	n := copy(p, r.left)
	r.left = r.left[n:]
	return n, nil
}
