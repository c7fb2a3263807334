# Room types for the stock games, one for each loss policy.
#   roomd types apply examples/types.yaml

# A fast match that moves to another host when its own is drained or lost.
name: ranked
game: arena
tick_rate: 30
capacity: 8
spectators: 16
snapshot_interval: 1s
grace: 30s
on_grace_end: release_seat
empty_timeout: 1m
on_drain: transfer
on_loss: replace
---
# A short match that is void if a player or the host drops out.
name: duel
game: arena
tick_rate: 60
capacity: 2
snapshot_interval: 5s
grace: 10s
on_grace_end: close_room
empty_timeout: 30s
on_drain: finish
on_loss: close
max_lifetime: 10m
---
# A room that runs only on commands, and waits for its own host to come back.
name: ledger
game: tally
tick_rate: 0
capacity: 4
snapshot_interval: 250ms
grace: 5m
on_grace_end: release_seat
empty_timeout: 1h
on_drain: transfer
on_loss: wait
wait: 2m
