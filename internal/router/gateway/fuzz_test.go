package gateway

import (
	"net/url"
	"strings"
	"testing"

	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func FuzzNoFilterInAQueryIsSkipped(f *testing.F) {
	f.Add("type=a&properties[mode]=duel&properties[%0A]]=&pageSize=3")
	f.Add("properties=a&properties=b&include_closed=true")
	f.Fuzz(func(t *testing.T, query string) {
		values, err := url.ParseQuery(query)
		req := new(roomdv1.ListRoomsRequest)
		if err != nil || (strictQuery{}).Parse(req, values, utilities.NewDoubleArray(nil)) != nil {
			return
		}
		for key, given := range values {
			name, isProperty := strings.CutPrefix(key, "properties[")
			got, found := req.GetProperties()[strings.TrimSuffix(name, "]")]
			if isProperty && (!found || got != given[0]) || key == "type" && req.GetType() != given[0] {
				t.Fatalf("%s=%s is lost from %v", key, given, req)
			}
		}
	})
}
