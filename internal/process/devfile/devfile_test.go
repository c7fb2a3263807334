package devfile

import (
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"testing"
)

// Scripts read these keys, so none may be renamed.
func TestTheFileKeepsItsKeys(t *testing.T) {
	const text = `{
		"routers": [{"grpc": "127.0.0.1:1", "http": "127.0.0.1:2", "pid": 3}], "hosts": [{"name": "a", "pid": 4}],
		"adminToken": "token", "etcd": ["127.0.0.1:5"], "nats": ["127.0.0.1:6"], "keyFile": "key"
	}`
	dir := t.TempDir()
	err := Write(dir, File{
		Routers: []Router{{GRPC: "127.0.0.1:1", HTTP: "127.0.0.1:2", PID: 3}}, Hosts: []Host{{Name: "a", PID: 4}},
		AdminToken: "token", Etcd: []string{"127.0.0.1:5"}, NATS: []string{"127.0.0.1:6"}, KeyFile: "key",
	})
	if err != nil {
		t.Fatal(err)
	}
	written, err := os.ReadFile(Path(dir))
	var got, want any
	if err := errors.Join(err, json.Unmarshal(written, &got), json.Unmarshal([]byte(text), &want)); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("wrote %s, want %s", written, text)
	}
}
