package main

import "google.golang.org/protobuf/compiler/protogen"

// eventsOperation describes WatchEvents as Server-Sent Events.
func (s schemas) eventsOperation(method *protogen.Method) object {
	op := s.operation(method, eventsPath, false)
	op["parameters"] = append(op["parameters"].([]object), object{
		"name": "Last-Event-ID", "in": "header", "schema": object{"type": "string"},
		"description": "A cursor, which wins over cursor and fromNow.",
	})
	op["responses"].(object)["200"] = object{
		"description": "Server-Sent Events. Each has its cursor as id, and an Event as data. An id with no data only moves the cursor. " +
			"A failure is an event named error, whose data is that of the default response, and ends the stream.",
		"content": object{"text/event-stream": object{"schema": object{"type": "string"}}},
	}
	return op
}

// roomsOperation does the same for WatchRooms.
func (s schemas) roomsOperation(method *protogen.Method) object {
	op := s.operation(method, roomsPath, false)
	op["responses"].(object)["200"] = object{
		"description": "Server-Sent Events, each with a WatchRoomsResponse as data. " +
			"A failure is an event named error, whose data is that of the default response, and ends the stream.",
		"content": object{"text/event-stream": object{"schema": object{"type": "string"}}},
	}
	return op
}

// The streams that have an HTTP route.
const (
	eventsPath = "/v1/events"
	roomsPath  = "/v1/rooms/watch"
)
