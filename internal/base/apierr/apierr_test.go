package apierr

import (
	"testing"

	"google.golang.org/grpc/codes"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestEveryCauseHasItsOwnGRPCCode(t *testing.T) {
	for number, name := range roomdv1.ErrorCode_name {
		if code := New(Code(number), "no").GRPCStatus().Code(); number != 0 && code == codes.Unknown {
			t.Errorf("%s is sent as %s", name, code)
		}
	}
}

func TestACauseFromALaterReleaseIsStillAnError(t *testing.T) {
	sent := (&Error{&roomdv1.Error{Code: 999, Message: "later", Retryable: true}}).GRPCStatus().Err()
	if got := From(sent).Detail; got.GetCode() != 999 || !got.GetRetryable() {
		t.Errorf("it arrived as %v", sent)
	}
}
