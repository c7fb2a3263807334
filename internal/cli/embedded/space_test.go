//go:build linux || darwin

package embedded

import (
	"math"
	"path/filepath"
	"strings"
	"testing"
)

func TestFreeSpaceIsKnownEvenOfAFolderThatIsYetToBeMade(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "yet")
	check(t, needFree(dir, 1))
	if err := needFree(dir, math.MaxInt64/2); err == nil || !strings.Contains(err.Error(), "MiB free") {
		t.Errorf("asking for more than any disk has gives %v", err)
	}
}
