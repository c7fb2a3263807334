package main

import "google.golang.org/protobuf/compiler/protogen"

// eventsOperation describes WatchEvents as Server-Sent Events, which is the one stream with an HTTP route.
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

const eventsPath = "/v1/events"
