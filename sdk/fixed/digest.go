package fixed

const (
	fnvOffset = 0xcbf29ce484222325
	fnvPrime  = 0x100000001b3
)

// Digest is a 64-bit FNV-1a hash of a game's state. The zero value is empty and
// ready to use. It finds accidents, and is no defence against a forger.
type Digest struct {
	// The hash XOR its starting value, which is what makes zero mean empty.
	change uint64
}

// AddBytes hashes b, without its length.
func (d *Digest) AddBytes(b []byte) {
	for _, c := range b {
		d.add(uint64(c), 1)
	}
}

// AddNum hashes each number as 4 bytes, the lowest first.
func (d *Digest) AddNum(nums ...Num) {
	for _, n := range nums {
		d.add(uint64(n), 4)
	}
}

// AddUint64 hashes n as 8 bytes, the lowest first.
func (d *Digest) AddUint64(n uint64) { d.add(n, 8) }

// Sum64 returns the hash of all that was added.
func (d *Digest) Sum64() uint64 { return d.change ^ fnvOffset }

func (d *Digest) add(n uint64, bytes int) {
	sum := d.Sum64()
	for range bytes {
		sum = (sum ^ (n & 0xff)) * fnvPrime
		n >>= 8
	}
	d.change = sum ^ fnvOffset
}
