package deployment

import (
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// deploy deploys a build for each letter.
func deploy(d *clusterpb.Deployment, ids string) *clusterpb.Deployment {
	for _, id := range ids {
		d = Deploy(d, &clusterpb.DeployedBuild{Id: string(id)}, time.Time{})
	}
	return d
}

func back(d *clusterpb.Deployment) *clusterpb.Deployment {
	return RollBack(d, Previous(d).GetId(), "", time.Time{})
}

// spell lists builds newest first, with those that are withdrawn in capitals.
func spell(d *clusterpb.Deployment) (ids string) {
	for _, build := range d.GetBuilds() {
		if build.GetWithdrawn() {
			ids += strings.ToUpper(build.GetId())
		} else {
			ids += build.GetId()
		}
	}
	return ids
}

func TestDeploysRollbacksAndPruning(t *testing.T) {
	abc := deploy(nil, "abc")
	failedOften := deploy(nil, "ab")
	for _, id := range "cdefgh" {
		failedOften = back(deploy(failedOften, string(id)))
	}
	for name, c := range map[string]struct {
		d                       *clusterpb.Deployment
		want, current, previous string
	}{
		"a rollback":                         {back(abc), "Cba", "b", "a"},
		"two":                                {back(back(abc)), "CBa", "a", ""},
		"a deploy after one":                 {deploy(back(abc), "d"), "dCba", "d", "b"},
		"a rollback skips what is withdrawn": {back(deploy(back(abc), "d")), "DCba", "b", "a"},
		"a withdrawn build deployed again":   {deploy(back(abc), "c"), "cba", "c", "b"},
		"an old build deployed again":        {deploy(abc, "a"), "acb", "a", "c"},
		"what they were made from":           {abc, "cba", "c", "b"},
		"pruning keeps what rooms need":      {Prune(deploy(nil, "abcdefghi"), []*clusterpb.RoomRecord{{Build: "c", LastBuild: "a"}}), "ihgfeca", "i", "h"},
		"and the way back":                   {Prune(failedOften, nil), "HGFEDba", "b", "a"},
	} {
		if got := spell(c.d); got != c.want || Current(c.d).GetId() != c.current || Previous(c.d).GetId() != c.previous {
			t.Errorf("%s: the builds are %s, with %q current and %q previous", name, got, Current(c.d).GetId(), Previous(c.d).GetId())
		}
	}
}
