package hosted

import (
	"encoding/json"
	"testing"
)

// Rooms of other releases, and clients in other languages, use these keys.
func TestWhatCrossesTheWireKeepsItsKeys(t *testing.T) {
	for want, value := range map[string]any{
		`{"players":0,"on_drop":"","late_ms":0,"checkpoint_every":0,"max_history":0}`: Params{},
		`{"how":"","outcome":"","frames":0,"actors":null,"diverged":null}`:            Result{},
		`{"slot":0,"actor":"","frame":0}`:                                             Divergence{},
		`{"actor":"","status":"","late":0,"diverged":0}`:                              Slot{},
	} {
		if got, err := json.Marshal(value); string(got) != want {
			t.Errorf("%T is %s with error %v, want %s", value, got, err, want)
		}
	}
}
