package entity

import roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"

// Bytes that framing adds to an entity, a field, a name and a viewer in a snapshot, at most.
const (
	entityOverhead = 16
	fieldOverhead  = 8
	actorOverhead  = 3
	viewerOverhead = 48
)

// Size is what an entity counts toward the limit on declared state.
func Size(id, kind string, audienceSize int, fields []*roomdv1.Field) int {
	size := entityOverhead + len(id) + len(kind) + audienceSize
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
func AudienceSize(audience *roomdv1.Audience) int {
	return NamesSize(audience.GetActors()) + NamesSize(audience.GetGroups())
}

// ViewerSize is what a viewer counts toward the limit on declared state. Nil counts nothing.
func ViewerSize(v *roomdv1.Viewer) int {
	if v == nil {
		return 0
	}
	return viewerOverhead + len(v.GetActor()) + len(v.GetEntity()) + NamesSize(v.GetGroups())
}

// NamesSize is what a list of actors or groups counts.
func NamesSize(names []string) (size int) {
	for _, name := range names {
		size += actorOverhead + len(name)
	}
	return size
}
