package rollback_test

import (
	"encoding/binary"
	"fmt"
	"log"

	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/netsim"
)

// total is a game that adds up every input.
type total struct{ sum uint64 }

func (g *total) Save(buf []byte) []byte { return binary.LittleEndian.AppendUint64(buf, g.sum) }
func (g *total) Hash() uint64           { return g.sum }

func (g *total) Restore(state []byte) error {
	_, err := binary.Decode(state, binary.LittleEndian, &g.sum)
	return err
}

func (g *total) Step(inputs []rollback.Input) {
	for _, input := range inputs {
		g.sum += input
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	network := netsim.New(1, netsim.Conditions{Latency: 5, Loss: 0.1})
	var peers [2]*rollback.Session
	for slot := range peers {
		session, err := rollback.New(&total{}, rollback.Config{Players: 2, Local: slot, Delay: 2, Window: 12})
		check(err)
		peers[slot] = session
	}
	for range 120 {
		for _, packet := range network.Tick() {
			check(peers[packet.To].Receive(packet.From, packet.Data))
		}
		for slot, session := range peers {
			session.AddInput(rollback.Input(slot + 1))
			for _, packet := range session.Packets() {
				network.Send(slot, packet.To, packet.Data)
			}
			_, err := session.Advance()
			check(err)
		}
	}
	for _, session := range peers {
		hash, confirmed := session.Hash(102)
		fmt.Println(hash, confirmed, "after", session.Stats().Rollbacks, "rollback")
	}
	// Output:
	// 300 true after 1 rollback
	// 300 true after 1 rollback
}

func ExampleRecorder() {
	session, err := rollback.New(&total{}, rollback.Config{Players: 1})
	check(err)
	recorder, err := rollback.NewRecorder(session, 60)
	check(err)
	var file []byte
	for range 100 {
		session.AddInput(3)
		_, err = session.Advance()
		check(err)
		file, err = recorder.Append(file)
		check(err)
	}
	file, err = recorder.Finish(file)
	check(err)

	game := &total{}
	replay, err := rollback.OpenReplay(game, file)
	check(err)
	check(replay.Verify())
	fmt.Println("frame", replay.Frame(), "sum", game.sum)
	// Output: frame 100 sum 300
}

func ExampleSyncTest() {
	test, err := rollback.NewSyncTest(&total{}, 8)
	for frame := uint64(0); err == nil && frame < 600; frame++ {
		err = test.Step([]rollback.Input{frame % 3, frame % 5})
	}
	fmt.Println(err)
	// Output: <nil>
}
