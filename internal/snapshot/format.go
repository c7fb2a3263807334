package snapshot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// A message in a log is, with numbers in big-endian order:
//
//	checksum  4 bytes, CRC-32C of all that follows
//	format    1 byte
//	epoch     4 bytes
//	counter   8 bytes, from 1 in each epoch
//	entry     an encoded clusterpb.Entry
//
// The checksum and the format keep their places in every later format. An entry is
// marked with the oldest format whose readers get it right.
const (
	logFormat  = 2
	headerSize = 17
)

var (
	// ErrUnreadable means that a log is empty or corrupt.
	ErrUnreadable = errors.New("the log is unreadable")
	// ErrMissing is the ErrUnreadable of a log that lacks entries, which may yet be put back.
	ErrMissing = fmt.Errorf("%w", ErrUnreadable)
	// ErrNewerFormat means that a later release wrote the log.
	ErrNewerFormat = errors.New("the log is in a newer format")

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// stamp identifies the write that made a message.
type stamp struct {
	epoch   uint32
	counter uint64
}

// stored is a message as read from a log.
type stored struct {
	stamp
	seq      uint64
	checksum uint32
	entry    *clusterpb.Entry
}

func encode(by stamp, entry *clusterpb.Entry) ([]byte, error) {
	data := make([]byte, headerSize, headerSize+proto.Size(entry))
	if data[4] = 1; entry.GetSecondFormat() {
		data[4] = 2
	}
	binary.BigEndian.PutUint32(data[5:], by.epoch)
	binary.BigEndian.PutUint64(data[9:], by.counter)
	data, err := proto.MarshalOptions{}.MarshalAppend(data, entry)
	if err != nil {
		return nil, err
	}
	binary.BigEndian.PutUint32(data, crc32.Checksum(data[4:], castagnoli))
	return data, nil
}

// Decode reads one message of a log, for those who watch the medium.
func Decode(data []byte) (entry *clusterpb.Entry, epoch uint32, counter uint64, err error) {
	m, err := decode(0, data)
	return m.entry, m.epoch, m.counter, err
}

func checksum(data []byte) uint32 { return binary.BigEndian.Uint32(data) }

func decode(seq uint64, data []byte) (stored, error) {
	if len(data) <= 4 || checksum(data) != crc32.Checksum(data[4:], castagnoli) {
		return stored{}, fmt.Errorf("%w: the checksum of an entry is wrong", ErrUnreadable)
	}
	if data[4] > logFormat {
		return stored{}, fmt.Errorf("%w: it is in format %d, and this release reads format %d", ErrNewerFormat, data[4], logFormat)
	}
	entry := new(clusterpb.Entry)
	if len(data) < headerSize || proto.Unmarshal(data[headerSize:], entry) != nil {
		return stored{}, fmt.Errorf("%w: an entry does not decode", ErrUnreadable)
	}
	return stored{
		stamp:    stamp{epoch: binary.BigEndian.Uint32(data[5:]), counter: binary.BigEndian.Uint64(data[9:])},
		seq:      seq,
		checksum: checksum(data),
		entry:    entry,
	}, nil
}
