package presence

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// decode is all that a release with one stream has. The bytes are stored, and so never change.
func TestOnlyALedgerOfSeveralStreamsShutsOutAnEarlierRelease(t *testing.T) {
	for stored, ledger := range map[string]*clusterpb.Ledger{
		"\x01\n\x01a":             {Identity: "a"},
		"\x02\n\x01a:\x03\n\x01b": {Identity: "a", Later: []*clusterpb.Ledger{{Identity: "b"}}},
	} {
		read := new(clusterpb.Ledger)
		if err := decodeLedger([]byte(stored), read); err != nil || !proto.Equal(read, ledger) || encodeLedger(ledger) != stored {
			t.Errorf("%q reads as %v (%v), and is written as %q", stored, read, err, encodeLedger(ledger))
		}
		if err := decode([]byte(stored), read); (err != nil) != (len(ledger.GetLater()) > 0) {
			t.Errorf("an earlier release reads %q with the error %v", stored, err)
		}
	}
}
