package main

func Example_twoPeers() {
	twoPeers()
	// Output:
	// peer 0: frame 600 has hash 27e2b461211e3431, after 101 rollbacks
	// peer 1: frame 600 has hash 27e2b461211e3431, after 101 rollbacks
	// with no network: 27e2b461211e3431
}

func Example_fourPeers() {
	fourPeers()
	// Output:
	// peer 0: frame 600 has hash 87601537e45397ab, after 156 rollbacks
	// peer 1: frame 600 has hash 87601537e45397ab, after 147 rollbacks
	// peer 2: frame 600 has hash 87601537e45397ab, after 140 rollbacks
	// peer 3: frame 600 has hash 87601537e45397ab, after 149 rollbacks
	// packets: 6808 delivered, 374 dropped, 42 in flight
}

func Example_desync() {
	desync()
	// Output:
	// peer 0: desynced (peer 1, frame 158)
	// peer 1: desynced (peer 0, frame 158)
	// peer 1: loaded (peer 0, frame 169)
	// peer 0: frame 600 has hash 27e2b461211e3431, after 101 rollbacks
	// peer 1: frame 600 has hash 27e2b461211e3431, after 101 rollbacks
}

func Example_dropOut() {
	dropOut()
	// Output:
	// peer 2 loses power
	// peer 0: interrupted (peer 2, frame 216)
	// peer 1: interrupted (peer 2, frame 216)
	// peer 0: dropped (peer 2, frame 204)
	// peer 1: dropped (peer 2, frame 204)
	// peer 0: frame 600 has hash 054c42f7cd34281f, after 126 rollbacks
	// peer 1: frame 600 has hash 054c42f7cd34281f, after 125 rollbacks
}

func Example_cost() {
	cost()
	// Output:
	// link       latency  loss  rollbacks  replayed  deepest  stalls
	// local            1    0%          0         0        0       0
	// regional         3    1%         68        82        2       0
	// overseas         6    2%        101       404        5       0
	// mobile           9   10%        101       573       10       0
	// satellite       18    2%        101      1110       12     184
}

func Example_packing() {
	packing()
	// Output:
	// bytes per link per frame
	//  209.0  a record for each of the last 16 inputs
	//  149.4  one span of inputs
	//   24.6  only the changes
	//   27.0  only what is not yet acknowledged
	//   16.4  a checksum every 8 frames
	//   10.4  short frame numbers: the real packets
}
