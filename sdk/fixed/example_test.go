package fixed_test

import (
	"fmt"

	"github.com/roomd-dev/roomd/sdk/fixed"
)

func Example() {
	const speed = 5 * fixed.One / 2
	ship, target := fixed.Vec{}, fixed.Vec{X: 30 * fixed.One, Y: 40 * fixed.One}

	way := target.Sub(ship)
	ship = ship.Add(way.Unit().Scale(speed))
	fmt.Println("distance", way.Len(), "heading", fixed.Atan2(way.Y, way.X))
	fmt.Printf("draw at %.2f, %.2f\n", ship.X.Float(), ship.Y.Float())
	// Output:
	// distance 50 heading 0.92729
	// draw at 1.50, 2.00
}

func ExampleRand() {
	dice := fixed.NewRand(42)
	saved := dice.State()
	roll := dice.IntN(6)

	dice = fixed.NewRand(saved)
	fmt.Println(dice.IntN(6) == roll)
	// Output: true
}

func ExampleDigest() {
	var digest fixed.Digest
	digest.AddBytes([]byte("hello"))
	fmt.Printf("%#x\n", digest.Sum64())
	// Output: 0xa430d84680aabd0b
}
