package main

import (
	"testing"

	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func TestAMatchSurvivesItsHost(t *testing.T) {
	r := roomtest.New(t, game, roomtest.Options{})
	ana := r.Join("ana")
	number := roomtest.Get[secret](r.View(), "secret").Number
	if _, err := ana.Command("guess", number%100+1); err != nil {
		t.Fatal(err)
	}

	r.Failover()

	if ana.View().Has("secret") {
		t.Error("ana can see the secret")
	}
	if got := roomtest.Get[player](ana.View(), "player/ana").Guesses; got != 1 {
		t.Errorf("ana has made %d guesses, want 1", got)
	}
	if _, err := ana.Command("guess", number); err != nil {
		t.Fatal(err)
	}
	if _, closed := r.Ending(); !closed {
		t.Error("the right guess did not end the match")
	}
}
