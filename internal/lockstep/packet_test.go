package lockstep

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

const testKey, testPlayers, testKnown = 7, 3, 300

var (
	testStatus  = Status{View: 4, Members: 3, Changing: 4, Marks: [MaxPlayers]int{2: 90}, Incarnations: [MaxPlayers]uint32{2: 5}}
	testPackets = []Packet{
		{Sections: OwnInputs, First: 290, Ack: 280, Inputs: []Input{1, 1, math.MaxUint64}},
		{Sections: LongFirst | AllInputs | HasSums, First: MaxFrame, Inputs: []Input{1, 2, 3, 4, 5, 6}, SumFrame: 8, Sums: []uint64{9, 10}},
		{Sections: HasAsk | HasTiming | HasStatus, First: 45, Ask: 16, Frame: 500, Advantage: -200, WantStatus: true, Status: testStatus},
	}
	testControls = []Control{
		{Kind: Want, Incarnation: 1, ID: 2, Index: 3, Held: 1 << 63},
		{Kind: Chunk, ID: 1, Size: ChunkBytes + 2, Index: 1, Data: []byte{1, 2}},
		{Kind: Forward, View: 1, Slot: 2, First: 3, Inputs: []Input{4, 4, 5}},
		{Kind: Disconnect, Incarnation: 9, Survivors: 1, Joining: 4, SenderIncarnation: 8},
	}
	testSnapshot = Snapshot{Frame: 9, Past: 1, State: []byte("state"), Status: testStatus, Inputs: [][]Input{{1}, {2, 3}, {4}}}
)

func TestPacketsSurviveTheWire(t *testing.T) {
	for _, want := range testPackets {
		var got Packet
		if err := got.Decode(want.Append(nil, testKey, testPlayers), testKey, testPlayers, testKnown); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
	}
	for _, want := range testControls {
		var got Control
		if err := got.Decode(want.Append(nil, testKey), testKey, testPlayers); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
	}
	data := testSnapshot.Append(nil)
	if got, err := DecodeSnapshot(data, testPlayers); err != nil || !reflect.DeepEqual(*got, testSnapshot) {
		t.Errorf("got %+v, %v", got, err)
	}
	for i := range data {
		if _, err := DecodeSnapshot(data[:i], testPlayers); err == nil {
			t.Errorf("a snapshot cut to %d bytes was taken", i)
		}
	}
}

func TestAShortFrameNumberOutOfReachIsRefused(t *testing.T) {
	p := testPackets[0]
	if err := new(Packet).Decode(p.Append(nil, testKey, testPlayers), testKey, testPlayers, p.First+ShortReach+1); err == nil {
		t.Error("its inputs would count for the wrong frames")
	}
}

func TestRunsKeepEveryInputWithinTheirBound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		var want []Input
		for range random.IntN(10) {
			want = append(want, slices.Repeat([]Input{random.Uint64() >> random.IntN(65)}, 1+random.IntN(1+random.IntN(200)))...)
		}
		data := AppendRuns(nil, want)
		r, tight := Reader{Data: data}, Reader{Data: data}
		if got := r.Runs(nil, len(want)); !r.Done() || !slices.Equal(got, want) || len(data) > max(2, MaxInputBytes*len(want)) {
			t.Fatalf("%v came back as %v, from %d bytes", want, got, len(data))
		}
		if tight.Runs(nil, len(want)-1); !tight.Failed() {
			t.Fatalf("%d inputs passed a lower limit", len(want))
		}
	}
}

// FuzzDecode checks that whatever decodes is within the limits and encodes to the same value.
func FuzzDecode(f *testing.F) {
	for _, p := range testPackets {
		data := p.Append(nil, testKey, testPlayers)
		f.Add(data[:len(data)-4])
	}
	for _, c := range testControls {
		data := c.Append(nil, testKey)
		f.Add(data[:len(data)-4])
	}
	f.Add(testSnapshot.Append(nil))
	f.Fuzz(func(t *testing.T, body []byte) {
		var p, p2 Packet
		// This fails for want of the check, but reads the First that the check covers.
		_ = p.Decode(body, testKey, testPlayers, testKnown)
		if p.Decode(Seal(bytes.Clone(body), 0, testKey^uint32(p.First)), testKey, testPlayers, testKnown) == nil {
			err := p2.Decode(p.Append(nil, testKey, testPlayers), testKey, testPlayers, testKnown)
			if err != nil || !reflect.DeepEqual(p, p2) || len(p.Inputs) > testPlayers*MaxSpan || len(p.Sums) > MaxSums {
				t.Errorf("%+v came back as %+v, %v", p, p2, err)
			}
		}
		var c, c2 Control
		if c.Decode(Seal(bytes.Clone(body), 0, testKey), testKey, testPlayers) == nil {
			if err := c2.Decode(c.Append(nil, testKey), testKey, testPlayers); err != nil || !reflect.DeepEqual(c, c2) || len(c.Inputs) > MaxSpan {
				t.Errorf("%+v came back as %+v, %v", c, c2, err)
			}
		}
		if s, err := DecodeSnapshot(body, testPlayers); err == nil {
			if s2, err := DecodeSnapshot(s.Append(nil), testPlayers); err != nil || !reflect.DeepEqual(s, s2) {
				t.Errorf("%+v came back as %+v, %v", s, s2, err)
			}
		}
	})
}
