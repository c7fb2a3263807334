package world

type bitset []uint64

func (b bitset) get(i uint32) bool { return b.bit(i) != 0 }

func (b bitset) bit(i uint32) uint64 {
	if int(i/64) >= len(b) {
		return 0
	}
	return b[i/64] >> (i % 64) & 1
}

func (b *bitset) set(i uint32, on bool) {
	if b.get(i) == on {
		return
	}
	if missing := int(i/64) + 1 - len(*b); missing > 0 {
		*b = append(*b, make(bitset, missing)...)
	}
	(*b)[i/64] ^= 1 << (i % 64)
}
