package main

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/codec/plainjson"
)

// schemas are the document's named schemas. Its methods add those that they refer to.
type schemas map[string]object

func ref(name string) object { return object{"$ref": "#/components/schemas/" + name} }

// cborWords turns what comments say of bytes into what holds for JSON.
var cborWords = strings.NewReplacer("one CBOR item, or empty", "any JSON value", "One CBOR item, or empty", "Any JSON value", "one CBOR item", "any JSON value")

func prose(comments protogen.CommentSet) string {
	return cborWords.Replace(strings.Join(strings.Fields(string(comments.Leading)), " "))
}

func (s schemas) message(m *protogen.Message) object {
	switch m.Desc.FullName() {
	case "google.protobuf.Duration":
		return object{"type": "number", "format": "seconds"}
	case "google.protobuf.Timestamp":
		return object{"type": "string", "format": "date-time"}
	}
	name := m.GoIdent.GoName
	if s[name] == nil {
		s[name] = object{} // it may hold itself
		s[name] = s.record(m, m.Fields)
	}
	return ref(name)
}

func (s schemas) record(m *protogen.Message, fields []*protogen.Field) object {
	properties := object{}
	for _, field := range fields {
		if field.Desc.IsList() && field.Desc.Kind() == protoreflect.BytesKind {
			continue // it has no JSON form
		}
		schema, description := s.field(field), prose(field.Comments)
		if schema["$ref"] != nil {
			schema = object{"allOf": []object{schema}} // readers ignore whatever stands beside a $ref
		}
		if choice := field.Oneof; choice != nil && !choice.Desc.IsSynthetic() {
			description += fmt.Sprintf(" (A choice of %s: at most one is present.)", choice.Desc.Name())
		}
		schema["description"] = description
		properties[field.Desc.JSONName()] = schema
	}
	return object{"type": "object", "description": prose(m.Comments), "properties": properties}
}

func (s schemas) field(field *protogen.Field) object {
	switch {
	case field.Desc.IsMap():
		return object{"type": "object", "additionalProperties": s.value(field.Message.Fields[1])}
	case !field.Desc.IsList():
		return s.value(field)
	case field.Message != nil && field.Message.Desc.FullName() == "roomd.v1.Field":
		return object{"type": "object", "additionalProperties": true}
	}
	return object{"type": "array", "items": s.value(field)}
}

func (s schemas) value(field *protogen.Field) object {
	switch field.Desc.Kind() {
	case protoreflect.MessageKind:
		return s.message(field.Message)
	case protoreflect.EnumKind:
		return s.enum(field.Enum)
	case protoreflect.BoolKind:
		return object{"type": "boolean"}
	case protoreflect.StringKind:
		return object{"type": "string"}
	case protoreflect.BytesKind:
		if !plainjson.IsCBOR(field.Desc) {
			return object{"type": "string", "format": "byte"}
		}
		return object{}
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return object{"type": "number"}
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return object{"type": "integer", "format": "int32"}
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return object{"type": "integer", "format": "int64", "minimum": 0}
	}
	s["Integer64"] = object{
		"description": "A number, or a decimal string from 2^53 on.",
		"oneOf":       []object{{"type": "integer", "format": "int64"}, {"type": "string", "pattern": "^-?[0-9]+$"}},
	}
	return ref("Integer64")
}

func (s schemas) enum(e *protogen.Enum) object {
	var names []string
	description := prose(e.Comments) + "\n"
	for _, value := range e.Values {
		word := words.OfValue(value.Desc)
		names = append(names, word)
		description += fmt.Sprintf("\n- `%s`: %s", word, prose(value.Comments))
	}
	s[e.GoIdent.GoName] = object{"type": "string", "enum": names, "description": description}
	return ref(e.GoIdent.GoName)
}
