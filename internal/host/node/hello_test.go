package node

import (
	"strings"
	"testing"
)

func TestAFaultyHelloIsRefusedInTheGamesOwnSpelling(t *testing.T) {
	for hello, want := range map[string]string{
		`{"protocol":4}`: "a later release",
		`{"protocol":1,"game":{"name":"a game"}}`:                              `name "a game" is not allowed`,
		`{"protocol":1,"game":{"name":"g"},"types":[{"name":"g","game":"g"}]}`: "onGraceEnd is required: choose release_seat or close_room",
	} {
		if _, err := readHello([]byte(hello)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", hello, err, want)
		}
	}
}
