package install

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/roomd-dev/roomd"

func TestAClientLinksNeitherEtcdNorNATS(t *testing.T) {
	stores := func(pkg string) []string {
		out, err := exec.Command("go", "list", "-deps", module+pkg).CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return regexp.MustCompile(`(?m)^(go\.etcd\.io|github\.com/nats-io)/.*`).FindAllString(string(out), -1)
	}
	if found := stores("/sdk/client"); len(found) > 0 {
		t.Errorf("sdk/client links %v", found)
	}
	if found := strings.Join(stores("/cmd/router"), " "); !strings.Contains(found, "etcd") || !strings.Contains(found, "nats") {
		t.Errorf("the check is blind: in the router it finds only %q", found)
	}
}
