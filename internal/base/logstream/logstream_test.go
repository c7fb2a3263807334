package logstream

import "testing"

func TestEveryStreamIsFoundFromItsIDsAndItsName(t *testing.T) {
	for n := range UpTo(Max) {
		if named, ok := Named(n.Name()); Of(n.NewID()) != n || named != n || !ok {
			t.Errorf("stream %d has the id %s and the name %s", n, n.NewID(), n.Name())
		}
	}
	for _, name := range []string{"ROOMD_EVENTS", "ROOMD_ROOMS_", "ROOMD_ROOMS_1", "ROOMD_ROOMS_02", "ROOMD_ROOMS_257", "ROOMD_ROOMS_OLD"} {
		if _, ok := Named(name); ok {
			t.Errorf("%s passes for a stream of logs", name)
		}
	}
}

// These spellings are stored, and so can never change.
func TestWhereALogIs(t *testing.T) {
	const random = "u53ey7ew7jhixc2mdyek"
	for id, want := range map[string]string{
		random:          "ROOMD_ROOMS roomd.room.",
		random + "-2":   "ROOMD_ROOMS_2 roomd.room.2.",
		random + "-256": "ROOMD_ROOMS_256 roomd.room.256.",
		random + "-257": "ROOMD_ROOMS roomd.room.",
		random + "-0":   "ROOMD_ROOMS roomd.room.",
		random + "-":    "ROOMD_ROOMS roomd.room.",
		"room-2":        "ROOMD_ROOMS roomd.room.",
	} {
		if got := Of(id).Name() + " " + Subject(id); got != want+id {
			t.Errorf("the log of %s is at %s", id, got)
		}
	}
}
