// Package backup copies a cluster to one file, and loads such a file into an empty cluster.
//
// The file holds a state that the cluster could have been in, although rooms play on while it
// is written. Each room is as of its own moment, and the events are those that it had emitted by then.
//
// A file is the line "roomd backup 1", or "roomd backup 2" if the cluster has several streams of logs, and then a Zstandard stream of:
//
//	items     each a varint length and an encoded clusterpb.BackupItem
//	end       one zero byte
//	checksum  the SHA-256 of the items and the end
//
// Memory grows with the number of rooms' records, as a router's does, and not with their states or events.
package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
)

const (
	magic = "roomd backup "
	// format 2 is format 1 with rooms in streams after the first, which an earlier release would restore to the wrong one.
	format = 2

	maxItem = limits.Bundle + 1<<20
	// window is the history that compression uses, and so that a reader holds.
	window = 4 << 20
)

// ErrBadFile means that a file is not a whole backup that this release can read.
var ErrBadFile = errors.New("the file cannot be restored")

func badFile(text string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrBadFile, fmt.Sprintf(text, args...))
}

// writer writes a file. It is safe for concurrent use.
type writer struct {
	mu     sync.Mutex
	to     io.Writer // nil once the first line is written
	packer *zstd.Encoder
	sum    hash.Hash
}

func newWriter(to io.Writer) (*writer, error) {
	packer, err := zstd.NewWriter(to, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window))
	return &writer{to: to, packer: packer, sum: sha256.New()}, err
}

func (w *writer) add(item *clusterpb.BackupItem) error {
	data, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(binary.AppendUvarint(nil, uint64(proto.Size(item))), item)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.begin(item.GetHeader()); err != nil {
		return err
	}
	w.sum.Write(data)
	_, err = w.packer.Write(data)
	return err
}

// begin writes the first line, unless it has, with the oldest format whose readers get the file right.
func (w *writer) begin(header *clusterpb.BackupHeader) (err error) {
	if w.to != nil {
		version := 1
		if header.GetSettings().GetStreams() > 1 {
			version = 2
		}
		_, err = fmt.Fprintf(w.to, "%s%d\n", magic, version)
		w.to = nil
	}
	return err
}

// end makes the file whole.
func (w *writer) end() error {
	if err := w.begin(nil); err != nil {
		return err
	}
	w.sum.Write([]byte{0})
	if _, err := w.packer.Write(w.sum.Sum([]byte{0})); err != nil {
		return err
	}
	return w.packer.Close()
}

// source keeps a failure to read apart from a fault in what was read.
type source struct {
	io.Reader
	err error
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && err != io.EOF {
		s.err = err
	}
	return n, err
}

func (s *source) explain(err error) error {
	switch {
	case s.err != nil:
		return s.err
	case errors.Is(err, ErrBadFile):
		return err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return badFile("it is cut short")
	}
	return badFile("it is damaged (%v)", err)
}

// read passes each item of a file to use, and returns the file's checksum. Only then is it known to be whole.
func read(from io.Reader, use func(*clusterpb.BackupItem) error) (checksum string, _ error) {
	file := &source{Reader: from}
	packed := bufio.NewReader(file)
	if err := readMagic(packed); err != nil {
		return "", file.explain(err)
	}
	unpacker, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return "", err
	}
	defer unpacker.Close()
	items, sum := bufio.NewReader(unpacker), sha256.New()
	for {
		item, err := readItem(items, sum)
		if err != nil {
			return "", file.explain(err)
		}
		if item == nil {
			break
		}
		if err := use(item); err != nil {
			return "", err
		}
	}
	stored, err := io.ReadAll(io.LimitReader(items, sha256.Size+1))
	if err != nil {
		return "", file.explain(err)
	}
	if !bytes.Equal(stored, sum.Sum(nil)) {
		return "", badFile("it is damaged (its checksum is wrong)")
	}
	return hex.EncodeToString(stored), nil
}

// Recognize reports whether a file begins as a backup of any format does.
func Recognize(file io.Reader) bool {
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	return string(start) == magic
}

func readMagic(from *bufio.Reader) error {
	line, err := from.ReadSlice('\n')
	number, found := strings.CutPrefix(string(line), magic)
	switch version, _ := strconv.Atoi(strings.TrimSuffix(number, "\n")); {
	case err != nil || !found || version < 1:
		return badFile("it is not a backup that `roomd backup` wrote")
	case version > format:
		return badFile("it is in format %d, and this release reads format %d: upgrade roomd", version, format)
	}
	return nil
}

// readItem returns nil at the end.
func readItem(from *bufio.Reader, sum hash.Hash) (*clusterpb.BackupItem, error) {
	size, err := binary.ReadUvarint(from)
	if err != nil {
		return nil, err
	}
	if sum.Write(binary.AppendUvarint(nil, size)); size == 0 {
		return nil, nil
	}
	if size > maxItem {
		return nil, fmt.Errorf("an item is %d bytes: the limit is %d", size, maxItem)
	}
	data, item := make([]byte, size), new(clusterpb.BackupItem)
	if _, err := io.ReadFull(from, data); err != nil {
		return nil, err
	}
	sum.Write(data)
	return item, proto.Unmarshal(data, item)
}
