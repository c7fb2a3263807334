package oncall

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/roomd-dev/roomd/test/cluster"
)

func (suite) TestAHostThatIsYoungerThanTheCopySurvivesTheRestore(t *testing.T) {
	r := start(t)
	backup := filepath.Join(t.TempDir(), "etcd")
	r.Etcd.Stop()
	cluster.Check(t, os.CopyFS(backup, os.DirFS(r.etcdDir)))
	cluster.Check(t, r.Etcd.Start())
	r.Host("host-1").Kill()
	r.addHost("host-1")
	ann := r.play()

	r.loseEtcd(true, backup)
	cluster.Must(r.recover())(t)
	if !r.Host("host-1").Running() {
		t.Fatalf("the host has exited:\n%s", r.Host("host-1").Log())
	}
	r.restart(true)
	ann.AwaitMove()
	ann.CheckLedger()
}
