package main

import (
	"bytes"
	"fmt"
	"slices"
)

// panel is one bar chart.
type panel struct {
	title, label string
	xs           []int
	ys           []float64
}

// plot draws panels side by side as SVG. Bars start at zero.
func plot(panels []panel) []byte {
	const width, height, floor, tallest, bar, pitch = 280, 230, 180, 115, 48, 76
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" text-anchor="middle" fill="#1f2933">`+"\n", width*len(panels), height)
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	for i, p := range panels {
		middle := i*width + width/2
		fmt.Fprintf(&svg, `<text x="%d" y="24" font-weight="bold">%s</text><text x="%[1]d" y="%[3]d">%s</text>`+"\n", middle, p.title, floor+38, p.label)
		for j, y := range p.ys {
			x, tall := middle+(2*j-len(p.ys)+1)*pitch/2, int(tallest*y/slices.Max(p.ys))
			fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%d" height="%d" fill="#3b6fd4"/>`, x-bar/2, floor-tall, bar, tall)
			fmt.Fprintf(&svg, `<text x="%d" y="%d">%.3g</text><text x="%[1]d" y="%[4]d">%d</text>`+"\n", x, floor-tall-6, y, floor+18, p.xs[j])
		}
		fmt.Fprintf(&svg, `<path d="M%d %dh%d" stroke="#7b8794"/>`+"\n", i*width+20, floor, width-40)
	}
	return append(svg.Bytes(), "</svg>\n"...)
}
