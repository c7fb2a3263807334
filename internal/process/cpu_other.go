//go:build !unix

package process

import "time"

func timeOnCPU() (_ time.Duration, known bool) { return 0, false }
