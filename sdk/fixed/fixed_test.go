package fixed_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/sdk/fixed"
)

const one = fixed.One

var edges = []fixed.Num{
	0, 1, -1, 2, -2, one / 2, -one / 2, one - 1, one, -one, one + 1, fixed.Pi / 2, fixed.Pi, -fixed.Pi,
	181 * one, 182 * one, fixed.Max - 1, fixed.Max, fixed.Min + 1, fixed.Min,
}

// samples calls f with every four edge values, then with seeded values of every magnitude.
func samples(f func(a, b, c, d fixed.Num)) {
	n := len(edges)
	for i := range n * n * n * n {
		f(edges[i%n], edges[i/n%n], edges[i/n/n%n], edges[i/n/n/n])
	}
	source := rand.New(rand.NewPCG(1, 2))
	draw := func() fixed.Num { return fixed.Num(source.Uint32()) >> max(0, source.IntN(40)-8) }
	for range 200_000 {
		f(draw(), draw(), draw(), draw())
	}
}

// stepsOff is the distance from got to want, or to the end of the range that want is beyond.
func stepsOff(got fixed.Num, want float64) float64 {
	return math.Abs(float64(got) - min(max(want*65536, math.MinInt32), math.MaxInt32))
}

func TestResultsAreCloseToFloat64(t *testing.T) {
	samples(func(a, b, c, d fixed.Num) {
		check := func(name string, got fixed.Num, want, steps float64) {
			if off := stepsOff(got, want); !(off <= steps) {
				t.Fatalf("%s with %d, %d, %d, %d = %v, want %v: %.2f steps off, limit %v", name, a, b, c, d, got, want, off, steps)
			}
		}
		p, q, r, s := a.Float(), b.Float(), c.Float(), d.Float()
		v, w := fixed.Vec{X: a, Y: b}, fixed.Vec{X: c, Y: d}
		check("Add", a.Add(b), p+q, 0)
		check("Sub", a.Sub(b), p-q, 0)
		check("Abs", a.Abs(), math.Abs(p), 0)
		check("Mul", a.Mul(b), p*q, 1)
		check("Sqrt", fixed.Sqrt(a), math.Sqrt(max(p, 0)), 1)
		check("Lerp", fixed.Lerp(a, b, c), p+(q-p)*r, 1)
		check("Sin", fixed.Sin(a), math.Sin(p), 0.51)
		check("Cos", fixed.Cos(a), math.Cos(p), 0.51)
		check("Atan2", fixed.Atan2(a, b), math.Atan2(p, q), 0.52)
		check("Len", v.Len(), math.Hypot(p, q), 1)
		check("Dot", v.Dot(w), p*r+q*s, 2)
		if b != 0 {
			check("Div", a.Div(b), p/q, 1)
		}
		if v != (fixed.Vec{}) {
			check("Unit.X", v.Unit().X, p/math.Hypot(p, q), 1.01)
			check("Unit.Y", v.Unit().Y, q/math.Hypot(p, q), 1.01)
		}
	})
}

func TestOneArgumentFunctionsAreCloseAcrossTheRange(t *testing.T) {
	check := func(a fixed.Num) {
		p := a.Float()
		if stepsOff(fixed.Sin(a), math.Sin(p)) > 0.51 || stepsOff(fixed.Cos(a), math.Cos(p)) > 0.51 {
			t.Fatalf("Sin and Cos of %v = %v and %v", a, fixed.Sin(a), fixed.Cos(a))
		}
		if r, n := int64(fixed.Sqrt(a)), int64(max(a, 0))<<16; r*r > n || (r+1)*(r+1) <= n {
			t.Fatalf("Sqrt(%v) = %v, which is not the root rounded down", a, fixed.Sqrt(a))
		}
	}
	for a := range 2*fixed.Pi + 2 {
		check(a)
	}
	for a := int64(fixed.Min); a <= int64(fixed.Max); a += 9973 {
		check(fixed.Num(a))
	}
}

func TestExactLaws(t *testing.T) {
	samples(func(a, b, _, _ fixed.Num) {
		check := func(law string, holds bool) {
			if !holds {
				t.Fatalf("with %d and %d, it is false that %s", a, b, law)
			}
		}
		check("Mul rounds toward zero", math.Abs(a.Mul(b).Float()) <= math.Abs(a.Float()*b.Float()))
		check("Div rounds toward zero", b == 0 || math.Abs(a.Div(b).Float()) <= math.Abs(a.Float()/b.Float()))
		check("Lerp meets its ends", fixed.Lerp(a, b, 0) == a && fixed.Lerp(a, b, one) == b)
		check("Sin is odd and Cos even", a == fixed.Min || fixed.Sin(-a) == -fixed.Sin(a) && fixed.Cos(-a) == fixed.Cos(a))
		check("a float holds a Num", fixed.FromFloat(a.Float()) == a)
		parsed, err := strconv.ParseFloat(a.String(), 64)
		check("text holds a Num", err == nil && fixed.FromFloat(parsed) == a)
	})
}

func TestDefinedResults(t *testing.T) {
	for name, c := range map[string]struct{ got, want fixed.Num }{
		"positive over zero":      {one.Div(0), fixed.Max},
		"negative over zero":      {(-one).Div(0), fixed.Min},
		"zero over zero":          {fixed.Num(0).Div(0), 0},
		"Min over -1":             {fixed.Min.Div(-one), fixed.Max},
		"Min squared":             {fixed.Min.Mul(fixed.Min), fixed.Max},
		"half a negative step":    {fixed.Num(-1).Mul(one / 2), 0},
		"root of a negative":      {fixed.Sqrt(fixed.Min), 0},
		"angle of the origin":     {fixed.Atan2(0, 0), 0},
		"angle of a half turn":    {fixed.Atan2(0, fixed.Min), fixed.Pi},
		"direction of the origin": {fixed.Vec{}.Unit().Len(), 0},
		"least integer":           {fixed.FromInt(-32768), fixed.Min},
		"greatest integer":        {fixed.FromInt(32767), 32767 * one},
		"huge integer":            {fixed.FromInt(math.MaxInt), fixed.Max},
		"huge negative integer":   {fixed.FromInt(math.MinInt), fixed.Min},
		"whole part":              {fixed.FromInt((-5 * one / 2).Int()), -2 * one},
		"NaN":                     {fixed.FromFloat(math.NaN()), 0},
		"infinity":                {fixed.FromFloat(math.Inf(1)), fixed.Max},
		"negative infinity":       {fixed.FromFloat(math.Inf(-1)), fixed.Min},
		"nearest to a float":      {fixed.FromFloat(-0.1), -6554},
		"Pi":                      {fixed.FromFloat(math.Pi), fixed.Pi},
	} {
		if c.got != c.want {
			t.Errorf("%s = %v, want %v", name, c.got, c.want)
		}
	}
}

func TestOnlyConversionsUseFloats(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	found := map[string]bool{}
	for _, name := range files {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if isFloat(node) {
				found[name] = true
			}
		}
	}
	if len(found) != 1 || !found["float.go"] {
		t.Errorf("files with floats: %v, want float.go alone", found)
	}
}

func isFloat(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.BasicLit:
		return n.Kind == token.FLOAT
	case *ast.Ident:
		return strings.Contains(strings.ToLower(n.Name), "float")
	case *ast.SelectorExpr:
		from, ok := n.X.(*ast.Ident)
		return ok && from.Name == "math" && !strings.Contains(n.Sel.Name, "Int")
	}
	return false
}
