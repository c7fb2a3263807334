package limits

import "time"

// One actor may try WrongCodes invite codes in vain at one router, and gets them back evenly over WrongCodePeriod.
const (
	WrongCodes      = 20
	WrongCodePeriod = 10 * time.Minute
)
