package process

import "os"

// ballast makes the collector wait for at least this much garbage. A busy process with a small heap would
// otherwise collect several times a second. It is never touched, so only that garbage takes memory.
var ballast []byte

const ballastBytes = 16 << 20

// addBallast leaves alone a process whose operator has tuned it.
func addBallast() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" && ballast == nil {
		ballast = make([]byte, ballastBytes)
	}
}
