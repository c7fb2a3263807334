- name: a reservation is for all or none, brings its payload, and opens a locked room
  type: {capacity: 3}
  steps:
    - do: [join, ann]
    - do: [join, eve, {spectator: true}]
    - {do: [reserve, [bob, cat, dan]], error: "room_full: room test has 2 free seats, and 3 are needed"}
    - {do: [reserve, [ann], red], error: 'refused: "ann" has a seat'}
    - {do: [reserve, [eve]], error: 'refused: "eve" has a seat'}
    - {do: [reserve, [guest-aaaaaaaaaaaaaaaaaaaaaaaaaaaaaa]], error: "forbidden: room test takes no guests"}
    - do: [reserve, [ann, bob, cat]]
    - do: [reserve, [bob], red]
    - {do: [join, dan], error: room_full}
    - do: [backend, [lock, true]]
    - {do: [reserve, [cat]], error: room_locked}
    - do: [failover]
    - {do: [join, bob], log: [joined ann, joined eve spectator, resumed, 'joined bob awaited=1 from=queue,roomd.queue with="red"']}
    - {do: [advance, 29000], log: []}
    - {do: [advance, 1000], log: ["noShow cat from=queue,roomd.queue"]}
    - {do: [join, cat], error: room_locked}

- name: a refused join ends its reservation
  steps:
    - do: [reserve, [ann], red]
    - do: [backend, [on, admit, [reject, no]]]
    - {do: [join, ann], error: "refused: no"}
    - {do: [step, 1], log: ['noShow ann from=queue,roomd.queue with="red"']}
    - {do: [advance, 40000], log: []}

- name: a room for reserved actors takes only those of its creator
  steps:
    - do: [backend, [ask, reserve, do, {to: {type: plain, reservedOnly: true}, actors: [ann]}], [ask, reserve, do, {to: {type: plain}, actors: [a, b, c]}]]
    - {do: [step, 1], log: [reply do test/r1 room=test-2, reply do test/r2 invalid]}
    - {in: test-2, do: [join, bob], error: "room_locked: room test-2 takes only players for whom a seat is reserved"}
    - {in: test-2, do: [reserve, [bob]], error: forbidden}
    - {in: test-2, do: [join, eve, {spectator: true}]}
    - {in: test-2, do: [join, ann], log: [joined eve spectator awaited=1, "joined ann reserved from=test,plain"]}

- name: a moved player keeps its seat until it has the other, through failovers of both rooms
  steps:
    - do: [join, ann, {claims: {role: judge}}]
    - do: [join, bob]
    - do: [backend, [ask, move, go, {to: {type: plain}, actors: [ann, bob], payloads: {ann: key}, hold: 10000}]]
    - {moving: {ann: test-2, bob: test-2}, log: [joined ann judge, joined bob]}
    - do: [backend, [ask, move, do, {to: {type: plain}, actors: [bob]}]]
    - {do: [step, 1], log: ['reply do test/r2 refused "bob" is being moved already missing=bob']}
    - do: [drop, bob]
    - do: [failover]
    - {in: test-2, do: [failover]}
    - {do: [advance, 5000], seats: [ann, bob], log: [graceStarted bob 3600, resumed]}
    - {do: [follow, ann], ended: {ann: [moved, ""]}, moving: {ann: null}, seats: [bob], log: [left ann moved]}
    - {in: test-2, seats: [ann], log: [resumed, 'joined ann reserved awaited=1 judge from=test,plain with="key"']}
    - do: [advance, 6000]
      log: [reply go test/r1 room=test-2 arrived=ann missing=bob, graceEnded bob, left bob expired]
    - {in: test-2, log: ["noShow bob from=test,plain"], rooms: [test, test-2]}

- name: a move may keep its seats, and a watch hears when they are given up there
  steps:
    - do: [join, ann]
    - do: [backend, [ask, move, go, {to: {type: plain, key: k}, actors: [ann], keepSeats: true}]]
    - do: [follow, ann]
    - {do: [step, 2], seats: [ann], ended: {ann: null}, log: [joined ann, reply go test/r1 room=test-2 arrived=ann]}
    - do: [backend, [ask, watch, do, {to: {key: k}, actors: [ann]}]]
    - {do: [advance, 20000], log: []}
    - {in: test-2, do: [leave, ann]}
    - {do: [step, 2], log: [reply do test/r2 room=test-2 missing=ann]}

- name: a player whom the other room refuses, or loses by closing, stays
  steps:
    - do: [join, ann]
    - do: [backend, [ask, move, go, {to: {type: plain, params: [[on, admit, [reject, no]]]}, actors: [ann]}]]
    - {do: [follow, ann], error: "refused: no"}
    - {do: [step, 3], seats: [ann], log: [joined ann, reply go test/r1 room=test-2 missing=ann]}
    - do: [backend, [ask, move, go, {to: {room: test-2}, actors: [ann]}]]
    - {in: test-2, do: [close]}
    - {do: [step, 3], seats: [ann], log: [reply go test/r2 room=test-2 missing=ann]}
    - do: [backend, [ask, move, go, {to: {room: test-2}, actors: [ann]}]]
    - {do: [step, 1], log: [reply go test/r3 room_closed room=test-2 missing=ann]}

- name: a player with no seat by the end of the turn is missing
  steps:
    - do: [join, ann]
    - do: [backend, [ask, move, go, {to: {type: plain}, actors: [ann]}], [kick, ann]]
    - {do: [step, 1], log: [joined ann, left ann kicked, reply go test/r1 missing=ann], rooms: [test]}

- name: a room that closes while it moves players waits for them, and dismisses the rest
  type: {capacity: 3}
  steps:
    - do: [join, ann]
    - do: [join, bob]
    - do: [join, cat]
    - do: [backend, [ask, move, go, {to: {type: plain}, actors: [ann, bob], hold: 5000}], [close, done]]
      ended: {ann: null, bob: null, cat: [room_closed, ""]}
      ending: null
    - {do: [join, dan], error: room_closed}
    - do: [failover]
    - {do: [follow, ann], ended: {ann: [moved, ""], bob: null}, ending: null}
    - {do: [advance, 6000], ended: {bob: [room_closed, ""]}, ending: [finished, "", done], log: [joined ann, joined bob, joined cat]}
    - {in: test-2, seats: [ann]}
