// Package binding tests the platform's side of the binding, with real routers
// and hosts, and a scripted authority that uses no SDK.
package binding
