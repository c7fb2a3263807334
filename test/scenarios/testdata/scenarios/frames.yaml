- name: a tick runs commands as they came, then inputs in seat order, then its own hook
  steps:
    - do: [join, ann]
    - do: [join, bob]
    - do: [backend, [spawn, a], [on, tick, [tag, a, tick]]]
    - do: [input, bob, [tag, a, bob1]]
    - do: [input, ann, [tag, a, ann1]]
    - do: [input, bob, [tag, a, bob2]]
    - do: [queue, bob, [tag, a, $actor]]
    - {do: [queue, ann, [tag, a, $actor], [answer, {ok: [1.5, null]}]], results: {ann: [pending]}}
    - do: [step, 1]
      things: {a: {tags: [tick, bob, ann, ann1, bob1, bob2, tick]}}
      results: {ann: [[{ok: [1.5, null]}]], bob: [null]}

- name: only a seat's last eight inputs count in a tick
  steps:
    - do: [create, {params: [[spawn, a]]}]
    - do: [join, ann]
    - do: [input, ann, [add, a, 100]]
    - &one {do: [input, ann, [add, a, 1]]}
    - *one
    - *one
    - *one
    - *one
    - *one
    - *one
    - *one
    - {do: [step, 2], things: {a: {n: 8}}}

- name: a spectator sends nothing
  steps:
    - do: [join, eve, {spectator: true}]
    - do: [input, eve, [spawn, a]]
    - {do: [command, eve, [spawn, b]], error: "rejected: spectators cannot send commands", things: {}}

- name: what the game cannot read is refused, and counts against nobody
  steps:
    - do: [join, ann]
    - {do: [rawCommand, ann, fly, 1], error: 'rejected: unknown command "fly"'}
    - {do: [rawCommand, ann, do, 1], error: "rejected: the body: is not a script"}
    - {do: [command, ann, [answer, {x: .nan}]], error: 'rejected: field "[0][1].x" must be a finite number, not NaN'}
    - do: [rawInput, ann, do, 1]
    - do: [rawInput, ann, do, 2]
    - do: [input, ann, [answer, -.inf]]
    - do: [input, ann, [spawn, a]]
    - {do: [step, 1], things: {a: {}}, faults: [ann input unreadable, ann input unreadable, ann input unreadable]}
    - {do: [step, 1], seats: [ann]}

- name: messages go to one actor or to all who are connected
  steps:
    - do: [create, {params: [[on, joined, [send, $actor, hello, $actor]]]}]
    - do: [join, ann]
    - do: [join, bob]
    - do: [join, eve, {spectator: true}]
    - do: [drop, bob]
    - do: [command, ann, [send, ann, m, 1], [send, eve, m, 1], [send, ann, m, 1], [send, zoe, m, 2], [broadcast, all]]
    - do: [return, bob]
      messages:
        ann: [[hello, ann], [m, 1], [m, 1], [all, null]]
        bob: [[hello, bob]]
        eve: [[hello, eve], [m, 1], [all, null]]

- name: a rejected command changes nothing but the game's own variables
  steps:
    - &start
      do: [create, {params: [[spawn, a], [tag, a, old], [put, a, k, 1], [spawn, b], [spawn, c, [ann]], [timer, t, 9000], [property, p, "1"], [blob, old]]}]
    - do: [join, ann]
    - {do: [join, bob], log: [joined ann, joined bob]}
    - do: [command, ann, [count],
           [add, a, 1], [move, a, 1], [text, a, new], [tag, a, new], [put, a, k, 0], [remove, b], [spawn, b], [spawn, d],
           [show, c], [cancel, t], [timer, u, 1], [property, p, "2"], [lock, true], [blob, new],
           [broadcast, m], [emit, e], [kick, bob], [close], [reject, not now]]
      error: "rejected: not now"
    - &untouched
      do: [command, bob, [read, things], [read, seats], [cancel, t], [cancel, u]]
      answer: [[a, b, c], [ann, bob], true, false]
      things: {a: {tags: [old], bag: {k: 1}}, b: {}, c: {}}
      views: {bob: {a: {tags: [old], bag: {k: 1}}, b: {}}}
      values: [{p: "1"}, false, old]
      messages: {bob: []}
      events: []
      ending: null
    - {do: [command, ann, [count]], answer: [2], log: []}

- name: a command that fails is undone, and the hooks are made anew
  steps:
    - *start
    - do: [join, ann]
    - {do: [join, bob], log: [joined ann, joined bob]}
    - do: [command, ann, [count],
           [add, a, 1], [move, a, 1], [text, a, new], [tag, a, new], [put, a, k, 0], [remove, b], [spawn, b], [spawn, d],
           [show, c], [cancel, t], [timer, u, 1], [property, p, "2"], [lock, true], [blob, new],
           [broadcast, m], [emit, e], [kick, bob], [close], [throw]]
      error: "rejected: the command made the game fail"
      faults: [ann]
    - *untouched
    - {do: [command, ann, [count]], answer: [1], log: [resumed]}

- name: a rejection spares the other commands of its tick
  steps:
    - do: [join, ann]
    - do: [queue, ann, [spawn, a], [add, a, 1], [emit, first], [broadcast, first]]
    - do: [queue, ann, [add, a, 10], [emit, second], [broadcast, second], [remove, a], [reject, ""]]
    - do: [queue, ann, [add, a, 100], [emit, third]]
    - do: [step, 1]
      results: {ann: [[1], "rejected: refused", [101]]}
      views: {ann: {a: {n: 101}}}
      messages: {ann: [[first, null]]}
      events: [[first, null], [third, null]]

- name: a backend is told why its command failed
  steps:
    - {do: [backend, [reject, sold out]], error: "rejected: sold out"}
    - {do: [backend, [throw]], error: scripted failure, faults: [backend]}

- name: a join that is refused or fails is undone
  steps:
    - do: [backend, [on, admit, [spawn, $actor], [reject, members only]]]
    - {do: [join, ann], error: "refused: members only"}
    - do: [backend, [on, admit, [full]]]
    - {do: [join, ann], error: "room_full: the room is full"}
    - do: [backend, [on, admit, [spawn, $actor]], [on, joined, [emit, e], [throw]]]
    - {do: [join, ann], error: "refused: the join made the game fail", faults: [ann]}
    - {do: [backend, [read, seats]], answer: [[]], things: {}, events: [], seats: [], log: [resumed]}

- name: an input that fails is left out, and the others count once
  steps:
    - do: [create, {params: [[spawn, a]]}]
    - do: [join, ann]
    - do: [join, bob]
    - do: [queue, bob, [add, a, 1000]]
    - do: [input, ann, [add, a, 1], [broadcast, m]]
    - do: [input, ann, [add, a, 10], [throw]]
    - do: [input, bob, [add, a, 100]]
    - {do: [step, 1], things: {a: {n: 1101}}, messages: {bob: [[m, null]]}, faults: [ann input]}

- name: a departure stands although its hook fails
  steps:
    - do: [create, {params: [[on, left, [spawn, a], [throw]], [on, graceStarted, [throw]]]}]
    - do: [join, ann]
    - do: [join, bob]
    - {do: [leave, ann], faults: [ann]}
    - {do: [drop, bob], faults: [bob]}
    - {do: [backend, [read, seats]], answer: [[bob in grace]], things: {}}

- name: the third failure in a minute costs an actor its seat for a while
  type: {empty_timeout: 1h}
  steps:
    - do: [join, ann]
    - &fail {do: [command, ann, [throw]], error: made the game fail, faults: [ann]}
    - do: [advance, 60000]
    - *fail
    - *fail
    - {do: [step, 1], seats: [ann]}
    - *fail
    - do: [step, 1]
      ended: {ann: [kicked, "this player made the game fail too often, and may join again within a minute"]}
    - {do: [join, ann], error: "refused: this player made the game fail too often"}
    - do: [advance, 60000]
    - {do: [join, ann], seats: [ann]}

- name: a failure that is nobody's stops the room
  steps:
    - do: [backend, [on, timer, [throw]], [timer, t, 50]]
    - {do: [step, 1], error: scripted failure}
