package link

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

func unpackAll(packed []byte, seen ...float64) (inputs []Input, err error) {
	err = Unpack(&clusterpb.ConnFrame{Frame: &clusterpb.ConnFrame_Inputs{Inputs: packed}, SeenTicks: seen}, func(in Input) { inputs = append(inputs, in) })
	return inputs, err
}

type recorded struct {
	Conn
	batch *clusterpb.RouterBatch
}

func (r *recorded) Send(batch *clusterpb.RouterBatch) error {
	r.batch = batch
	return nil
}

func TestInputsKeepTheirPlaceAmongFrames(t *testing.T) {
	a, b, c := Input{2, 1, "move", []byte{1}, 0}, Input{1 << 40, 1 << 31, "jump", nil, 7.5}, Input{2, 2, "move", []byte{2}, 9}
	conn := new(recorded)
	if err := (&Stream{conn: conn}).send([]upstream{{input: a}, {input: b}, {input: a}, {frame: &clusterpb.ConnFrame{Conn: 9}}, {input: c}}, false); err != nil {
		t.Fatal(err)
	}
	var got [][]Input
	for _, frame := range conn.batch.GetFrames() {
		inputs, err := unpackAll(frame.GetInputs(), frame.GetSeenTicks()...)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, inputs)
	}
	if diff := cmp.Diff([][]Input{{a, b, a}, nil, {c}}, got, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func FuzzUnpack(f *testing.F) {
	whole := Input{4, 7, "move", []byte{1, 2}, 0}.appendTo(nil)
	if _, err := unpackAll(whole[:len(whole)-1]); err == nil {
		f.Fatal("a cut input was accepted")
	}
	f.Add(whole)
	f.Fuzz(func(t *testing.T, packed []byte) {
		inputs, _ := unpackAll(packed)
		var repacked []byte
		for _, in := range inputs {
			repacked = in.appendTo(repacked)
		}
		if again, err := unpackAll(repacked); err != nil || !cmp.Equal(inputs, again, cmpopts.EquateEmpty()) {
			t.Errorf("%v came back as %v, %v", inputs, again, err)
		}
	})
}
