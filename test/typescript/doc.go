// Package typescript tests TypeScript games on real routers, hosts and Node
// processes: that a failing room harms no other, and that a deploy loses nothing.
//
// Its tests need Linux, and use the first Node on the PATH:
//
//	go test -tags tools ./test/typescript
package typescript
