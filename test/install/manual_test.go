package install

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/test/cluster"
)

func TestTheManualNamesTheGoThatTheModuleNeeds(t *testing.T) {
	needed := regexp.MustCompile(`(?m)^go (\S+)`).FindSubmatch(cluster.Must(os.ReadFile("../../go.mod"))(t))[1]
	page := string(cluster.Must(os.ReadFile("../../docs/start.md"))(t))
	if want := "Go " + string(needed) + " or later"; !strings.Contains(page, want) {
		t.Errorf("docs/start.md does not say %q", want)
	}
}
