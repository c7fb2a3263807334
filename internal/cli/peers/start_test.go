package peers

import (
	"os"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAMachineThatWasNotAdmittedIsFreeToJoinAnotherCluster(t *testing.T) {
	list := []Peer{must(Parse(must(embedded.FreeAddr("127.0.0.1")))), must(Parse(must(embedded.FreeAddr("127.0.0.1"))))}
	// As a shell passes on a file that Windows saved, the second is the same secret.
	secret := strings.Repeat("s", 32)
	var machines []*Machine
	for i, text := range []string{secret, "\ufeff" + secret + "\r"} {
		m := must(Listen(Config{List: list, Self: list[i], Bind: "127.0.0.1", Secret: must(secure.NewSecret(text))}, Folder(t.TempDir()), Hooks{Logf: t.Logf}))
		defer m.Close()
		machines = append(machines, m)
	}
	survivor, empty := machines[0], machines[1]
	if err := os.WriteFile(survivor.folder.keyFile(), []byte("key"), 0o600); err != nil {
		t.Fatal(err)
	}
	// This is how a machine answers just after the other two have died.
	via := Answer{Peer: survivor.Self, Status: Status{Record: Record{Cluster: "lost"}, HasData: true, Admits: true}}
	if why, err := empty.join(t.Context(), via, ""); err != nil || !strings.Contains(why, "cannot admit") {
		t.Fatalf("got %q and %v, want a refusal", why, err)
	}
	if record := must(empty.folder.Record()); record.Cluster != "" {
		t.Errorf("its folder is of the cluster %q", record.Cluster)
	}
}
