package entity

import roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"

// Bytes that framing adds to an entity, a field and an actor in a snapshot, at most.
const (
	entityOverhead = 16
	fieldOverhead  = 8
	actorOverhead  = 3
)

// Size is what an entity counts toward the limit on declared state.
func Size(id, kind string, audience []string, fields []*roomdv1.Field) int {
	size := entityOverhead + len(id) + len(kind) + AudienceSize(audience)
	for _, field := range fields {
		size += FieldSize(field)
	}
	return size
}

// FieldSize is a field's part of Size.
func FieldSize(field *roomdv1.Field) int {
	return fieldOverhead + len(field.GetName()) + len(field.GetValue())
}

// AudienceSize is an audience's part of Size.
func AudienceSize(actors []string) (size int) {
	for _, actor := range actors {
		size += actorOverhead + len(actor)
	}
	return size
}
