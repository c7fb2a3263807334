- name: a join brings its claims and payload, and seats run out
  steps:
    - do: [join, ann, {claims: {role: judge}, payload: hi}]
    - do: [join, eve, {spectator: true}]
    - {do: [join, bob], log: [joined ann judge hi, joined eve spectator, joined bob]}
    - {do: [join, cat], error: "room_full: room test is full: it has 2 seats for players"}
    - {do: [join, cat, {spectator: true}], error: "room_full: room test is full: it has 1 seats for spectators"}
    - do: [queue, ann, [spawn, last]]
    - {do: [leave, ann], log: [left ann left], ended: {ann: [left, ""]}, things: {last: {}}}
    - do: [join, cat]
    - {do: [backend, [read, seats]], answer: [[eve spectator, bob, cat]], seats: [eve, bob, cat]}

- name: a reserved actor has a seat, even in a locked room, until the reservation ends
  type: {capacity: 3}
  steps:
    - do: [create, {reserved: [ann, bob]}]
    - {do: [join, cat], log: [joined cat awaited=2]}
    - {do: [join, dan], error: room_full}
    - do: [backend, [lock, true]]
    - {do: [join, ann], log: [joined ann reserved awaited=1]}
    - do: [advance, 3000]
    - {do: [join, bob], error: "room_locked: room test is locked"}
    - do: [backend, [lock, false]]
    - {do: [join, dan], log: [noShow bob, joined dan]}

- name: a second session takes over the seat
  steps:
    - do: [join, ann]
    - do: [command, ann, [spawn, a], [add, a, 1], [lock, true]]
    - {do: [join, ann], log: [joined ann], views: {ann: {a: {n: 1}}}}
    - {do: [command, ann, [add, a, 1]], answer: [2]}
    - {do: [join, ann, {spectator: true}], error: "refused: a seat cannot change between player and spectator"}
    - {do: [failover], things: {a: {n: 2}}}

- name: a kick ends a session at once
  steps:
    - do: [join, ann]
    - do: [join, bob]
    - do: [queue, ann, [kick, bob, cheating], [kick, bob], [read, seats]]
    - do: [queue, bob, [spawn, a]]
    - do: [input, bob, [spawn, b]]
    - do: [step, 1]
      results: {ann: [[true, false, [ann]]], bob: ["rejected: the actor has no seat in the room"]}
      ended: {ann: null, bob: [kicked, cheating]}
      log: [joined ann, joined bob, left bob kicked]
      things: {}

- name: admit may kick to make way, and left may kick in turn
  type: {capacity: 3}
  steps:
    - do: [join, ann]
    - {do: [join, bob], log: [joined ann, joined bob]}
    - do: [backend, [on, admit, [kick, ann]], [on, left, [kick, bob]]]
    - {do: [join, cat], log: [left ann kicked, left bob kicked, joined cat], seats: [cat]}

- name: a dropped player returns to its seat, and sends what it had queued
  steps:
    - do: [create, {params: [[spawn, a]]}]
    - {do: [join, ann], log: [joined ann]}
    - {do: [drop, ann], log: [graceStarted ann 3200]}
    - do: [queue, ann, [add, a, 10]]
    - do: [input, ann, [add, a, 100]]
    - {do: [backend, [add, a, 1], [lock, true], [read, seats]], answer: [1, [ann in grace]], views: {ann: {a: {}}}}
    - {do: [return, ann], log: [graceEnded ann returned], results: {ann: [[11]]}, views: {ann: {a: {n: 11}}}}
    - {do: [advance, 5000], seats: [ann], log: []}

- name: a result waits for a player who has dropped
  steps:
    - do: [join, ann]
    - do: [queue, ann, [spawn, a], [answer, made]]
    - {do: [drop, ann], things: {a: {}}, results: {ann: [pending]}}
    - {do: [return, ann], results: {ann: [[made]]}}

- name: grace ends, and the seat is released
  steps:
    - do: [join, ann]
    - {do: [drop, ann], log: [joined ann, graceStarted ann 3200]}
    - {do: [advance, 2800], log: []}
    - {do: [step, 1], log: [graceEnded ann, left ann expired], seats: [], ending: null}
    - {do: [return, ann], error: "has ended: expired", clock: [33, 3200]}

- name: grace ends, and the room closes, unless it was a spectator's
  type: {on_grace_end: close_room}
  steps:
    - do: [join, ann]
    - do: [join, bob]
    - do: [join, eve, {spectator: true}]
    - do: [drop, eve]
    - {do: [advance, 3000], seats: [ann, bob], ending: null}
    - do: [drop, ann]
    - do: [advance, 3000]
      ending: [grace_expired, ann did not return, null]
      ended: {bob: [room_closed, ""]}

- name: the game closes its room, and nothing more runs
  steps:
    - do: [join, ann]
    - do: [backend, [on, tick, [spawn, late], [remove, late]]]
    - do: [queue, ann, [close, {winner: ann}], [close, ignored], [emit, paid, 5], [broadcast, bye], [answer, done]]
    - do: [queue, ann, [spawn, a]]
    - do: [input, ann, [spawn, b]]
    - do: [step, 5]
      clock: [4, 300]
      ending: [finished, "", {winner: ann}]
      results: {ann: [[done], pending]}
      messages: {ann: [[bye, null]]}
      events: [[paid, 5]]
      things: {}
      log: [joined ann]
    - {do: [join, bob], error: "room_closed: room test is closed (finished)"}
    - {do: [backend], error: room_closed}

- name: a backend closes the room, and the game gives the result
  steps:
    - do: [backend, [on, closing, [answer, draw]]]
    - {do: [close], log: [notice close requested 200, closing requested], ending: [requested, "", [draw]]}

- name: a room closes once it has had no player for its timeout
  type: {empty_timeout: 2s, tick_rate: 0}
  steps:
    - do: [advance, 1500]
    - do: [join, ann]
    - do: [join, eve, {spectator: true}]
    - do: [advance, 5000]
    - do: [leave, ann]
    - {do: [advance, 1999], ending: null}
    - {do: [advance, 1], ending: [empty, "", null], ended: {eve: [room_closed, ""]}}

- name: a room is warned of the end of its lifetime, which a failover does not put off
  type: {max_lifetime: 5s, notice: 2s}
  steps:
    - do: [advance, 900]
    - {do: [failover], log: [resumed]}
    - {do: [advance, 4000], log: [notice close max_lifetime 4100], ending: null}
    - {do: [step, 1], log: [closing max_lifetime], ending: [max_lifetime, "", null]}
