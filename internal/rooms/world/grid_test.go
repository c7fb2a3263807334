package world

import (
	"fmt"
	"testing"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestManySmallRadiiDoNotMakeLargeOnesGoThroughEveryCell(t *testing.T) {
	var w World
	var list []*roomdv1.Viewer
	for i := range 100 {
		list = append(list, &roomdv1.Viewer{Actor: fmt.Sprint(i), Radius: []float64{1, 1, 1, 1, 1000}[i%5]})
	}
	if err := w.Apply(nil, list); err != nil {
		t.Fatal(err)
	}
	w.Settle()
	if cells := w.grid.keyOf(point{x: 1000})[0]; cells > 4 {
		t.Errorf("a fifth of the viewers see %d cells far", cells)
	}
}
