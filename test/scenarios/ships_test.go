package scenarios

import "github.com/roomd-dev/roomd/sdk/room"

type ship struct {
	Owner room.Actor `json:"owner" room:"owner"`
	X     float64    `json:"x" room:"position,precision=0.1"`
	Y     float64    `json:"y" room:"position,precision=0.5"`
	Ammo  int        `json:"ammo" room:"private"`
}

var ships = room.NewKind[ship]("ship")

// sail runs the operations on ships, and on who sees them.
func sail(r *room.Room, op operation) any {
	id, who := op.text(1), room.Actor(op.text(1))
	switch op.text(0) {
	case "ship": // in place of any that has the id
		ships.Remove(r, id)
		ships.SpawnFor(r, id, ship{X: argument[float64](op, 2), Y: argument[float64](op, 3)}, op.audience(4))
	case "fly":
		if s, ok := ships.Get(r, id); ok {
			s.X, s.Y = argument[float64](op, 2), argument[float64](op, 3)
		}
	case "give":
		if s, ok := ships.Get(r, id); ok {
			s.Owner, s.Ammo = room.Actor(op.text(2)), argument[int](op, 3)
		}
	case "sink":
		return ships.Remove(r, id)
	case "look":
		switch from, radius := argument[any](op, 2), argument[float64](op, 3); {
		case from == nil:
			r.LookNowhere(who)
		case from == "everywhere":
			r.LookEverywhere(who)
		case op.args[2][0] == '[':
			r.LookAt(who, radius, argument[[]float64](op, 2)...)
		default:
			r.LookFrom(who, op.text(2), radius)
		}
	case "groups":
		r.SetGroups(who, argument[[]string](op, 2)...)
	case "aim":
		seen := []any{}
		for id, then := range ships.SeenBy(r, who) {
			seen = append(seen, []any{id, then.X, then.Y})
		}
		r.Send(who, "saw", seen)
	}
	return nil
}
