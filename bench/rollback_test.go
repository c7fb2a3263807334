package main

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"testing"
)

func TestRollbackPrintsItsOwnShape(t *testing.T) {
	results := newReport("rollback")
	if err := new(netcode).Run(t.Context(), results); err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	var fields map[string]json.RawMessage
	if err := results.print(&out, true); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(out.Bytes(), &fields); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(slices.Sorted(maps.Keys(fields)), []string{"allocsPerTick", "bytesPerLinkFrame", "nsPerTick", "rows"}) ||
		!bytes.Contains(fields["rows"], []byte(`{"latency":9,"rollbacks":461,"replayed":3227,"stalls":0,"hash":"`)) {
		t.Errorf("printed %s", &out)
	}
}

func TestATargetOfNoneIsMissedByOne(t *testing.T) {
	if misses(figure{None: true}) || !misses(figure{Value: 1, None: true}) {
		t.Error("want zero to pass and one to miss")
	}
}

func BenchmarkTwoPeersTick(b *testing.B) {
	m, err := tableMatch(timedLatency)
	for err == nil && b.Loop() {
		err = m.run(1)
	}
	if err != nil {
		b.Fatal(err)
	}
}

func misses(f figure) bool {
	_, missed := f.target()
	return missed
}
