package queue_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/internal/game/files"
)

const least = "name: duel\ntype: cards\nteams: 2\nteam_size: 1\n"

func TestAFileIsReadAsPeopleSaveIt(t *testing.T) {
	text := "\ufeff" + strings.ReplaceAll(least+`Min_after: 1
---
- &base
  name: “ranked”
  type: arena
  teams: "2"
  team_size: 4.0
  min_players: 4
  min_after: 1m 30s
  equal: region
  rating_claim: mmr
  rating_default: -2.5
  window: 0
  backfill: Yes
  params: {title: "Zoë\u2019s", day: 2027-01-01, maps: [a, 2]}
- {<<: *base, name: casual, params: }
`, "\n", "\r\n")
	if _, err := files.Parse[queue.Declaration]("queue", "q.yaml", []byte(text)); err == nil || err.Error() != `q.yaml:5: unknown key "Min_after": did you mean min_after?` {
		t.Errorf("got %v", err)
	}
	queues, err := files.Parse[queue.Declaration]("queue", "q.yaml", []byte(strings.Replace(text, "Min_after: 1", "", 1)))
	if err != nil || len(queues) != 3 || queues[2].TeamSize != 4 || queues[2].Params != nil {
		t.Fatalf("got %+v, and %v", queues, err)
	}
	const want = `{"name":"ranked","type":"arena","teams":2,"team_size":4,"min_players":4,"min_after":"1m30s","equal":["region"],"rating_claim":"mmr",` +
		`"rating_default":-2.5,"window":0,"backfill":true,"params":{"day":"2027-01-01","maps":["a",2],"title":"Zoë’s"}}`
	if got, _ := json.Marshal(queues[1]); string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestAFaultIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "1: the file is empty: it declares no queue",
		"name: duel\ntype: cards\nteams: 2": "1: team_size must be from 1 to 200",
		"{name: a/b, type: t, teams: 1, team_size: 1}": `1: name "a/b" is not allowed`,
		"{name: a, type: t, teams: 101, team_size: 2}": "1: team_size makes a match of 202 players",
		least + "---\n" + least:                        `6: queue "duel" is declared twice: first on line 1`,
		least + "min_players: 2":                       "1: min_after is required with min_players",
		least + "min_players: 3\nmin_after: 1s":        "5: min_players 3 is out of range",
		least + "hold: 30":                             "5: hold ",
		least + "grace: 0":                             "5: grace must be more than 0s",
		least + "grace: 1h":                            "5: grace 1h0m0s is out of range",
		least + "equal: [a, a]":                        `5: equal names "a" again`,
		least + "equal: [queue]":                       `5: equal names "queue"`,
		least + "equal: [a,b,c,d,e,f,g,h,i]":           "5: equal and properties name 9 properties",
		least + "properties: role":                     "5: properties has no effect without pairing",
		least + "window: 100":                          "5: window needs rating_claim or rating_backend",
		least + "window: 1,500":                        `5: window "1,500" is not a number`,
		least + "window: 1.500":                        "5: window 1.500 could mean two things: write 1500 or 1.5000",
		least + "window_growth: 5":                     "5: window_growth needs window",
		least + "rating_claim: a\nrating_backend: b":   "6: rating_backend cannot go with rating_claim",
		least + "params: {a: .inf}":                    "5: params must be what JSON can hold",
		least + "params: {a: 1, a: 2}":                 "5: params cannot be read",
		least + "params: {title: Ann’s}":               "5: params has a curly quote",
		least + "params: " + strings.Repeat("x", 5000): "5: params is 5002 bytes",
	} {
		_, err := files.Parse[queue.Declaration]("queue", "q.yaml", []byte(text))
		if err == nil || !strings.HasPrefix(err.Error(), "q.yaml:"+want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.90q: got %v, want only %s", text, err, want)
		}
	}
}
