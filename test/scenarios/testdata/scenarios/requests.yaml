- name: a call is answered, refused, or tried until its time is up
  steps:
    - do: [backend, [ask, call, do, {backend: bank}]]
    - {do: [step, 1], log: [reply do test/r1 not_found]}
    - do: [bank, answers]
    - {do: [backend, [ask, call, do, {backend: bank, body: 5, context: [1]}]], answer: [test/r2], log: [], calls: [[test, do, 5]]}
    - {do: [step, 1], log: ["reply do test/r2 context=[1] answer=5"]}
    - do: [bank, refuses]
    - do: [backend, [ask, call, go, {backend: bank}], [ask, call, unheard, {backend: bank}]]
    - {do: [step, 1], log: [reply go test/r3 refused no funds], calls: [[test, go, null], [test, unheard, null]]}
    - do: [bank, is down]
    - do: [backend, [ask, call, do, {backend: bank, body: 1, timeout: 600}]]
    - {do: [advance, 500], log: [], calls: [[test, do, 1], [test, do, 1], [test, do, 1], [test, do, 1]]}
    - {do: [advance, 200], log: [reply do test/r5 timed_out]}
    - do: [backend, [ask, call, do, {backend: bank, body: 2}]]
    - do: [bank, answers]
    - {do: [advance, 20000], log: [reply do test/r6 answer=2], calls: [[test, do, 2], [test, do, 2]]}

- name: a request of a hook that is undone never goes out, and its id is used again
  steps:
    - do: [bank, answers]
    - {do: [backend, [ask, call, do, {backend: bank}], [reject, no]], error: "rejected: no"}
    - {do: [backend, [ask, call, do, {backend: bank}], [throw]], error: made the game fail, faults: [backend]}
    - {do: [backend, [ask, move, go, {to: {type: plain}, actors: [ann]}]], error: has no seat in the room, faults: [backend]}
    - {do: [backend, [ask, call, do, {backend: bank, body: 1}]], answer: [test/r1], calls: [[test, do, 1]]}
    - do: [failover]
    - {do: [backend, [ask, call, do, {backend: bank}]], answer: [test/r2]}

- name: a reply that makes the game fail is undone, and does not come again
  steps:
    - do: [bank, answers]
    - do: [backend, [on, reply, [spawn, a], [throw]], [ask, call, do, {backend: bank}]]
    - {do: [step, 1], faults: [backend], things: {}, log: [resumed]}
    - {do: [advance, 20000], log: [], calls: [[test, do, null]]}

- name: one hook may ask only so much, and only so much may wait
  steps:
    - do: [bank, is down]
    - {do: [backend, [repeat, 1001, [ask, call, x, {backend: bank}]]], error: over 1000 requests, faults: [backend]}
    - {do: [backend, [repeat, 3, [ask, call, x, {backend: bank, body: $100000}]]], error: "the limit is 262144", faults: [backend]}
    - do: [backend, [repeat, 2, [ask, call, x, {backend: bank, body: $100000}]]]
    - do: [backend, [repeat, 2, [ask, call, x, {backend: bank, body: $100000}]]]
    - do: [backend, [repeat, 2, [ask, call, do, {backend: bank, body: $100000}]]]
    - {do: [step, 1], log: [resumed, resumed, reply do test/r6 limit]}

- name: a room is created once, and found by its key
  steps:
    - do: [backend, [ask, create, do, {to: {type: plain, key: k, properties: {p: q}, params: [[spawn, a]]}}]]
    - {do: [failover], log: [resumed, reply do test/r1 room=test-2], rooms: [test, test-2]}
    - {in: test-2, do: [backend, [read, room]], answer: [[test-2, plain, room, test, snapshot, 100, false]], things: {a: {}}, values: [{p: q}, false, ""]}
    - do: [backend, [ask, create, do, {to: {type: plain, key: k}}], [ask, create, do, {to: {type: other, key: k}}], [ask, create, do, {to: {type: other}}]]
    - {do: [step, 1], log: [reply do test/r2 room=test-2, reply do test/r3 key_taken, reply do test/r4 unknown_type]}
    - do: [backend, [ask, create, do, {to: {type: plain, params: [[reject, no]]}}]]
    - {do: [step, 1], log: ["reply do test/r5 refused the game refused to create the room: no"]}
    - do: [noHost, true]
    - do: [backend, [ask, create, do, {to: {type: plain}, timeout: 1000}], [ask, create, go, {to: {type: plain}}]]
    - {do: [advance, 2000], log: [reply do test/r6 timed_out]}
    - do: [noHost, false]
    - {do: [advance, 3000], log: [reply go test/r7 room=test-4]}

- name: a room's command is answered or refused
  steps:
    - {do: [fromRoom, [spawn, a], [add, a, 2]], answer: [2], log: [roomCommand queue roomd.queue]}
    - {do: [fromRoom, [reject, no]], error: "refused: no"}
    - do: [backend, [ask, command, do, {to: {key: k}}], [ask, command, do, {to: {room: nowhere}}]]
    - {do: [step, 1], log: [reply do test/r1 not_found, reply do test/r2 not_found room=nowhere]}
    - do: [backend, [ask, command, do, {to: {key: k, type: plain}, body: [[answer, 3]]}], [ask, command, go, {to: {key: k, type: plain}}]]
    - {do: [step, 3], log: ["reply do test/r3 room=test-2 answer=[3]", 'reply go test/r4 refused unknown command "go" room=test-2']}
    - {in: test-2, do: [close], log: [roomCommand test plain, notice close requested 300, closing requested]}
    - do: [backend, [ask, command, do, {to: {room: test-2}}]]
    - {do: [step, 1], log: [reply do test/r5 room_closed room=test-2]}

- name: a command under way takes effect once, whichever room fails over
  steps:
    - do: [backend, [ask, create, x, {to: {type: plain, params: [[spawn, a]]}}]]
    - do: [delay, 300]
    - do: [backend, [ask, command, do, {to: {room: test-2}, body: [[add, a, 1]]}]]
    - do: [failover]
    - {do: [advance, 200]}
    - {in: test-2, do: [failover]}
    - do: [advance, 200]
    - {in: test-2, things: {a: {n: 1}}}
    - {do: [failover], log: [resumed, resumed]}
    - {do: [advance, 2000], log: ["reply do test/r2 room=test-2 answer=[1]"]}
    - {do: [failover], log: [resumed]}
    - {do: [advance, 2000], log: []}
    - {in: test-2, things: {a: {n: 1}}}

- name: a reply that a failover discards comes again, and its backend gets a repeat
  steps:
    - do: [bank, answers]
    - do: [backend, [spawn, a], [on, reply, [add, a, 1]], [ask, call, do, {backend: bank}]]
    - {do: [step, 1], things: {a: {n: 1}}}
    - do: [failover]
    - {do: [advance, 3000], things: {a: {n: 1}}, calls: [[test, do, null], [test, do, null]]}

- name: a closed room's requests still go out
  steps:
    - do: [bank, answers]
    - do: [backend, [ask, call, do, {backend: bank, body: 1}], [ask, command, do, {to: {key: k, type: plain}, body: [[spawn, a]]}], [close]]
    - {do: [advance, 1000], ending: [finished, "", null], calls: [[test, do, 1]], log: []}
    - {in: test-2, things: {a: {}}}

- name: a join waits for its profile, and a backend that refuses or is down refuses it
  steps:
    - do: [create, {properties: {profiles: bank}}]
    - {do: [join, ann], error: "refused: the game could not look this player up"}
    - do: [bank, answers]
    - {do: [join, ann], log: ['joined ann profile="ann"'], calls: [[test, profile, ann]], clock: [4, 300]}
    - {do: [join, ann], calls: []}
    - do: [bank, refuses]
    - {do: [join, bob], error: "refused: no funds"}
    - do: [bank, is down]
    - do: [backend, [timer, t, 1000]]
    - {do: [join, bob], error: "refused: the game could not look this player up", log: [timer t], seats: [ann]}
