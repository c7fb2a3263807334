package presence

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// The codes of etcd's problems.
const (
	Unreachable     = "unreachable"
	DiskFull        = "disk_full"
	UntestedVersion = "untested_version"
)

// The oldest release of etcd that the tests run.
const testedMajor, testedMinor = 3, 7

// Inspect asks one member of etcd what is wrong. If etcd has outgrown its quota
// and since been given space, it lifts the alarm, which etcd never does by itself.
func (s *Store) Inspect(ctx context.Context) (problems []*roomdv1.StoreProblem, _ error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// The client's own Status would dial, and log in, for each call.
	status, err := pb.NewMaintenanceClient(s.etcd.ActiveConnection()).Status(ctx, &pb.StatusRequest{})
	if err != nil {
		return nil, fmt.Errorf("ask for etcd's status: %w", err)
	}
	if slices.ContainsFunc(status.GetErrors(), func(alarm string) bool { return strings.Contains(alarm, pb.AlarmType_NOSPACE.String()) }) {
		problems = append(problems, &roomdv1.StoreProblem{Store: "etcd", Code: DiskFull, Failing: true, Detail: fmt.Sprintf(
			"disk full: etcd takes no writes, and holds %d MiB of a quota of %d MiB. Free space on its disk, "+
				"compact and defragment it, or raise --quota-backend-bytes", status.GetDbSize()>>20, status.GetDbSizeQuota()>>20)})
		member := status.GetHeader().GetMemberId()
		if status.GetDbSize() < status.GetDbSizeQuota()/10*9 {
			problems[0].Detail = "disk full: etcd takes no writes. Free space on its disk"
			// With logins on, only root may. The problem then stands until an operator does it.
			if _, err := s.etcd.AlarmDisarm(ctx, &clientv3.AlarmMember{MemberID: member, Alarm: pb.AlarmType_NOSPACE}); err != nil {
				problems[0].Detail += "; then run `etcdctl alarm disarm`"
			}
		}
	}
	var major, minor int
	if _, err := fmt.Sscanf(status.GetVersion(), "%d.%d", &major, &minor); err != nil || cmp.Or(major-testedMajor, minor-testedMinor) < 0 {
		problems = append(problems, &roomdv1.StoreProblem{Store: "etcd", Code: UntestedVersion, Detail: fmt.Sprintf(
			"etcd is version %s, and roomd is tested only with %d.%d and later: upgrade etcd", status.GetVersion(), testedMajor, testedMinor)})
	}
	return problems, nil
}
