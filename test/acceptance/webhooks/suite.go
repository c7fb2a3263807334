// Package webhooks checks the delivery of events to endpoints, and the commands that manage those.
package webhooks

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
