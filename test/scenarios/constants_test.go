package scenarios

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
)

func TestTypeScriptHasTheSameLimits(t *testing.T) {
	for path, want := range map[string]map[string]int{
		"runtime/limits.ts": {
			"text": limits.Text, "entityID": limits.EntityID, "reason": limits.Reason, "gameBody": limits.GameBody,
			"propertyBytes": limits.PropertyBytes, "state": limits.State, "eventOverhead": limits.EventOverhead,
			"eventBytes": limits.EventBytes, "messageBytes": limits.MessageBytes, "properties": limits.Properties,
			"entities": limits.Entities, "fields": limits.Fields, "timers": limits.Timers, "messages": limits.Messages,
			"deliveries": limits.Deliveries, "faults": limits.Faults, "nesting": limits.Nesting,
			"groups": limits.Groups, "scale": limits.Scale,
			"defaultRewind": int(limits.DefaultRewind.Milliseconds()), "maxRewind": int(limits.MaxRewind.Milliseconds()),
			"params": limits.Params, "places": limits.Places, "requestContext": limits.RequestContext, "requestOverhead": limits.RequestOverhead,
			"hookRequests": limits.HookRequests, "hookRequestBytes": limits.HookRequestBytes, "maxHold": int(limits.MaxHold.Milliseconds()),
			"maxRequestTimeout": int(limits.MaxRequestTimeout.Milliseconds()), "maxProfileTimeout": int(limits.MaxProfileTimeout.Milliseconds()),
		},
		"testing/outgoing.ts": {
			"timeout": int(limits.RequestTimeout.Milliseconds()), "hold": int(limits.Hold.Milliseconds()),
			"profileTimeout": int(limits.ProfileTimeout.Milliseconds()), "sentRequests": limits.SentRequests, "sentBytes": limits.SentBytes,
		},
		"testing/calls.ts": {
			"inputBody": limits.InputBody, "body": limits.Body, "params": limits.Params,
			"clientNesting": limits.ClientNesting, "inputsPerTick": limits.InputsPerTick,
		},
	} {
		source, err := os.ReadFile("../../sdk/game/src/" + path)
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]int{}
		table := regexp.MustCompile(`(?is)limits = \{.*?\}`).Find(source)
		for _, limit := range regexp.MustCompile(`(\w+): ([^,}\n]*\w)`).FindAllStringSubmatch(string(table), -1) {
			got[limit[1]], _ = strconv.Atoi(limit[2]) // what is not a number then differs
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s has\n%v, and Go has\n%v", path, got, want)
		}
	}
}

// sdk/game/test/cbor.test.ts reads the same file.
func TestGoHasTheSharedEncodings(t *testing.T) {
	items := readYAML[struct{ Both, Decoded map[string]string }](t, "testdata/cbor.yaml")
	maps.Copy(items.Decoded, items.Both)
	for item, text := range items.Decoded {
		data := must(hex.DecodeString(item)).([]byte)
		if got, err := value.ToJSON(data); err != nil || !reflect.DeepEqual(as[any](got), as[any](json.RawMessage(text))) {
			t.Errorf("%s is %s (%v), want %s", item, got, err, text)
		}
		if got, err := value.FromJSON([]byte(text)); items.Both[item] != "" && !bytes.Equal(got, data) {
			t.Errorf("%s is %x (%v), want %s", text, got, err, item)
		}
	}
}
