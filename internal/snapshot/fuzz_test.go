package snapshot

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

func FuzzAMessageRoundTripsAndShowsAFlippedBit(f *testing.F) {
	seed, err := encode(stamp{2, 3}, &clusterpb.Entry{Kind: clusterpb.EntryKind_ENTRY_KIND_SNAPSHOT, Spec: &clusterpb.Spec{Id: "a"}, Snapshot: []byte{1}})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed[4:], uint(40))
	f.Fuzz(func(t *testing.T, body []byte, bit uint) {
		data := append(binary.BigEndian.AppendUint32(nil, crc32.Checksum(body, castagnoli)), body...)
		first, err := decode(1, data)
		if err != nil {
			if !errors.Is(err, ErrUnreadable) && !errors.Is(err, ErrNewerFormat) {
				t.Fatalf("an error of no known kind: %v", err)
			}
			return
		}
		again, err := encode(first.stamp, first.entry)
		if err != nil {
			t.Fatal(err)
		}
		if second, err := decode(1, again); err != nil || second.stamp != first.stamp || !proto.Equal(second.entry, first.entry) {
			t.Fatalf("%v became %v: %v", first, second, err)
		}
		data[bit/8%uint(len(data))] ^= 1 << (bit % 8)
		if _, err := decode(1, data); !errors.Is(err, ErrUnreadable) {
			t.Fatalf("with a flipped bit: %v", err)
		}
	})
}

func FuzzACursorRoundTrips(f *testing.F) {
	f.Add("abcdefghij.12\n")
	f.Add("a.9223372036854775807")
	f.Fuzz(func(t *testing.T, text string) {
		cursor, err := ParseCursor(text)
		if err != nil {
			return
		}
		if again, err := ParseCursor(cursor.String()); err != nil || again != cursor || cursor.seq+eventBatch < cursor.seq {
			t.Fatalf("%v became %v: %v", cursor, again, err)
		}
	})
}
