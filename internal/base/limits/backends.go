package limits

import "time"

// EventStreams is how many streams of Server-Sent Events one router serves at once.
const EventStreams = 100

// What operators may ask of webhooks.
const (
	Webhooks       = 16                  // endpoints in a cluster
	WebhookURL     = 2 << 10             // bytes
	WebhookSecrets = 4                   // that sign at once, during rotations
	WebhookOverlap = 30 * 24 * time.Hour // for which a rotated secret may go on signing
	WebhookSkips   = 100                 // skipped events that an endpoint remembers
)

// MeteredQueues is how many queues have metrics.
const MeteredQueues = 200

// Named backends, whose URLs and secrets are bounded as webhooks' are.
const (
	Backends     = 32               // in a cluster
	BackendCalls = 256              // open from one router to one backend; more wait
	BackendTry   = 30 * time.Second // for one try of a call
	BackendJSON  = 1 << 20          // bytes of an answer as text; as CBOR it is held to GameBody
)
