package fixed

// The series are summed with 30 bits of fraction, and rounded once at the end.
const (
	wideBits = 30
	wideOne  = int64(1) << wideBits
	widePi   = 3373259426

	// turnsPerStep is 2^48 / 2π. An angle times it is a number of turns with
	// 64 bits of fraction, so whole turns fall away as the product wraps.
	turnsPerStep = 44798133900177
	quarterTurn  = 1 << 62
)

// narrow rounds a wide number that is not negative to the nearest Num.
func narrow(n int64) Num {
	const extra = wideBits - fractionBits
	return Num((n + 1<<(extra-1)) >> extra)
}

// Sin returns the sine of an angle in radians.
func Sin(angle Num) Num {
	sine := sinTurns(uint64(magnitude(angle)) * turnsPerStep)
	if angle < 0 {
		return -sine
	}
	return sine
}

// Cos returns the cosine of an angle in radians.
func Cos(angle Num) Num {
	return sinTurns(uint64(magnitude(angle))*turnsPerStep + quarterTurn)
}

func sinTurns(turns uint64) Num {
	quadrant, within := turns/quarterTurn, int64(turns%quarterTurn>>(62-wideBits))
	if quadrant%2 == 1 {
		within = wideOne - within
	}
	x := within * (widePi / 2) >> wideBits
	square := x * x >> wideBits
	// Taylor's series to x^11, from its last term inward.
	sum := wideOne
	for n := int64(10); n > 0; n -= 2 {
		sum = wideOne - (sum*square>>wideBits)/(n*(n+1))
	}
	sine := narrow(x * sum >> wideBits)
	if quadrant >= 2 {
		return -sine
	}
	return sine
}

// Atan2 returns the angle of the point (x, y), from -Pi to Pi. That of (0, 0) is 0.
func Atan2(y, x Num) Num {
	if x == 0 && y == 0 {
		return 0
	}
	rise, run := magnitude(y), magnitude(x)
	angle := atanOctant(min(rise, run), max(rise, run))
	if rise > run {
		angle = widePi/2 - angle
	}
	if x < 0 {
		angle = widePi - angle
	}
	if y < 0 {
		return -narrow(angle)
	}
	return narrow(angle)
}

// atanOctant returns the wide arctangent of rise/run, which is from 0 to 1.
func atanOctant(rise, run int64) int64 {
	var base int64
	// The series is slow near 1, so a steep slope is measured from the diagonal.
	if 5*rise > 2*run {
		base, rise, run = widePi/4, rise-run, rise+run
	}
	slope := rise * wideOne / run
	square := slope * slope >> wideBits
	var sum int64
	for n := int64(13); n > 0; n -= 2 {
		sum = wideOne/n - sum*square>>wideBits
	}
	return base + slope*sum>>wideBits
}
