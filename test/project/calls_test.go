//go:build tools

package project_test

import (
	"encoding/json"
	"fmt"
	"net"
	"testing"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/cluster/backend"
	"github.com/roomd-dev/roomd/internal/cluster/webhook/signed"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
)

func TestTheManualsBankPaysEachCallOnce(t *testing.T) {
	t.Parallel()
	addr := cluster.Must(embedded.FreeAddr("127.0.0.1"))(t)
	_, port, _ := net.SplitHostPort(addr)
	bank, record := newPayer(t, "bank.ts"), &clusterpb.Webhook{Name: "bank", Url: "http://" + addr, Secret: signed.NewSecret()}
	bank.env = []string{"PORT=" + port, "BANK_SECRET=" + record.GetSecret()}
	bank.launch()
	caller := backend.NewCaller(nil)
	pay := func(id string, coins int, want string) {
		t.Helper()
		body := cluster.Must(value.Encode(json.RawMessage(fmt.Sprintf(`{"actor":"ann","coins":%d}`, coins))))(t)
		cluster.Await(t, func() error {
			result := caller.Call(t.Context(), record, &clusterpb.Ask{Id: id, Request: &roomdv1.Request{Name: "payout", Body: body}})
			if got := fmt.Sprintf("%s %v", cluster.Must(value.ToJSON(result.Answer))(t), result.Err); got != want {
				return fmt.Errorf("%s got %s, want %s", id, got, want)
			}
			return nil
		})
	}
	pay("room/r1", 100, `{"balance":100} <nil>`)
	pay("room/r2", 5, `{"balance":105} <nil>`)
	pay("room/r1", 100, `{"balance":100} <nil>`)
	pay("room/r3", 5000, "null too many coins")
	secret := record.GetSecret()
	record.Secret = signed.NewSecret()
	pay("room/r4", 7, "null backend bank: it answered 500 Internal Server Error")
	record.Secret = secret
	pay("room/r5", 1, `{"balance":106} <nil>`)
}
