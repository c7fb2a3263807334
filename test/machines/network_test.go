package machines

import (
	"strings"
	"testing"
)

func TestNoBridgeIsMadeOnTheComputersOwnNetwork(t *testing.T) {
	t.Setenv(outerVariable, "")
	t.Setenv("PATH", "") // so that a broken guard finds no ip to run
	if _, err := Start(t.Context(), Options{}); err == nil || !strings.Contains(err.Error(), "Isolate") {
		t.Errorf("got %v", err)
	}
}
