// Package queues declares a queue on the command line, and matches its players through the loss of its host and a drain.
package queues

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
