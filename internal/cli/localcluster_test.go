package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/auth"
)

func TestDevAndServeShareOnlyAFolderThatIsNamed(t *testing.T) {
	for command, other := range map[string]struct{ key, name string }{"serve": {".roomd/key", "roomd dev"}, "dev": {".roomd/serve/key", "roomd serve"}} {
		t.Chdir(t.TempDir())
		if err := os.MkdirAll(filepath.Dir(other.key), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := auth.NewKey().Save(other.key); err != nil {
			t.Fatal(err)
		}
		expectFailure(t, ".roomd holds the rooms and events of "+other.name, command)
		expectFailure(t, "are both 127.0.0.1:1", command, "--data-dir=.roomd", "--http=127.0.0.1:1", "--grpc=127.0.0.1:1")
	}
}
