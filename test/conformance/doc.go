// Package conformance holds the scenarios that every client must pass against a real cluster.
//
// They are written once, against a driver. The Go client's driver runs in the
// test. The TypeScript client's is a Node process, over JSON and over binary,
// and needs the build tag tools. To add a client, write a driver for it.
package conformance
