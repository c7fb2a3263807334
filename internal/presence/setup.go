package presence

import (
	"context"
	"errors"
	"fmt"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/task"
)

const rootUser = "root"

// RequireLogin makes an etcd that asks for no login ask for one. The user of
// access may then touch only roomd's keys, and root has the given password.
//
// It leaves alone an etcd that asks already, and only checks that the login
// works there. It tries until ctx ends, and several may run at once.
func RequireLogin(ctx context.Context, addrs []string, access secure.Access, rootPassword string) (changed bool, _ error) {
	user, password := access.Login.Reveal()
	if user == "" || user == rootUser {
		return false, errors.New("set up etcd: give a login for roomd, as a user other than root, in ROOMD_ETCD_LOGIN or --etcd-login-file")
	}
	c, err := dial(addrs, access)
	if err != nil {
		return false, err
	}
	defer c.etcd.Close()
	for {
		asked, err := c.login.first(ctx)
		if err == nil && asked {
			return changed, nil
		}
		if err == nil {
			err = enableLogins(ctx, c.etcd, user, password, rootPassword)
			changed = changed || err == nil
		}
		if errors.Is(err, rpctypes.ErrAuthFailed) || !task.Sleep(ctx, renewEvery) && err != nil {
			return false, c.explain(ctx, err)
		}
	}
}

func enableLogins(ctx context.Context, etcd *clientv3.Client, user, password, rootPassword string) error {
	for name, password := range map[string]string{rootUser: rootPassword, user: password} {
		_, err := etcd.UserAdd(ctx, name, password)
		if errors.Is(err, rpctypes.ErrUserAlreadyExist) {
			_, err = etcd.UserChangePassword(ctx, name, password)
		}
		if err == nil {
			_, err = etcd.RoleAdd(ctx, name)
		}
		if err == nil || errors.Is(err, rpctypes.ErrRoleAlreadyExist) {
			_, err = etcd.UserGrantRole(ctx, name, name)
		}
		if err != nil {
			return fmt.Errorf("add a user: %w", err)
		}
	}
	_, err := etcd.RoleGrantPermission(ctx, user, root, clientv3.GetPrefixRangeEnd(root), clientv3.PermissionType(clientv3.PermReadWrite))
	if err == nil {
		_, err = etcd.AuthEnable(ctx)
	}
	return err
}
