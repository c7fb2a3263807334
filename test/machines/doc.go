// Package machines runs `roomd serve --peers` on three network namespaces, and makes whole machines fail.
//
// A program calls [Isolate] first, which moves it to a fourth namespace. That one has the bridge, and
// is where players are. The namespaces have no names: only processes of that program hold them, so they go
// when it does, however it ends, and the computer's own network is never touched.
//
// It needs Linux, the programs ip and nsenter, and either root or user namespaces. To try it:
//
//	go test -tags tools ./test/machines
package machines
