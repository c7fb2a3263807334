- name: names and ids have a size
  steps:
    - do: [backend, [spawn, $1024], [timer, $1024, 9000], [broadcast, $256], [emit, $256], [property, $256, ""]]
    - {do: [backend, [spawn, $1025]], error: "id is 1025 bytes: the limit is 1024", faults: &backend [backend]}
    - {do: [backend, [spawn, ""]], error: id is empty, faults: *backend}
    - {do: [backend, [timer, $1025, 1]], error: "a timer's name is 1025 bytes", faults: *backend}
    - {do: [backend, [broadcast, $257]], error: "a message's name is 257 bytes", faults: *backend}
    - {do: [backend, [emit, $257]], error: "an event's name is 257 bytes", faults: *backend}
    - {do: [backend, [property, "", a]], error: "a property's name is empty", faults: *backend}

- name: a long reason is cut
  steps:
    - do: [join, ann]
    - do: [queue, ann, [reject, $2000]]
    - {do: [backend, [kick, ann, $2000]], results: {ann: [$1034]}, ended: {ann: [kicked, $1024]}}

- name: a body has a size and a depth
  steps:
    - do: [join, ann]
    - {do: [backend, [answer, $131066], [broadcast, m, $131067]], answer: [$131066], messages: {ann: [[m, $131067]]}}
    - {do: [backend, [answer, $131067]], error: &over "it is 131073 bytes: the limit is 131072", faults: *backend}
    - {do: [backend, [broadcast, m, $131068]], error: *over, faults: *backend}
    - {do: [backend, [emit, e, $131068]], error: *over, faults: *backend}
    - {do: [backend, [close, $131068]], error: *over, faults: *backend}
    - do: [backend, [nest, 63]]
    - {do: [backend, [nest, 64]], error: "64", faults: *backend}

- name: properties have a count and a size
  steps:
    - {do: [backend, [property, a, $4096]], error: "the set of properties is 4097 bytes: the limit is 4096", faults: *backend}
    - do: [backend, [property, a, $4095], [unset, a], [repeat, 32, [property, p$i, ""]]]
    - {do: [backend, [property, a, ""]], error: "there are 33 properties: the limit is 32", faults: *backend}

- name: one hook's messages and events have a limit
  steps:
    - do: [backend, [repeat, 20000, [broadcast, m]]]
    - {do: [backend, [repeat, 20001, [broadcast, m]]], error: one hook sends 20001 messages, faults: *backend}
    - {do: [backend, [repeat, 33, [broadcast, m, $131066]]], error: "the sum of this hook's messages is 4325376 bytes", faults: *backend}
    - do: [backend, [repeat, 100, [send, p$i, m, $131066]]]
    - do: [backend, [repeat, 2, [emit, e, $131034]]]
    - {do: [backend, [repeat, 2, [emit, e, $131035]]], error: "the sum of this hook's events is 262146 bytes", faults: *backend}

- name: after much output, commands wait for the next tick
  steps:
    - do: [join, ann]
    - do: [queue, ann, [emit, e, $70000]]
    - do: [queue, ann, [read, clock]]
    - {do: [step, 1], results: {ann: [null, pending]}}
    - {do: [step, 1], results: {ann: [null, [[4, 300]]]}}

- name: players stop at the limit on timers, and the game has a margin
  steps:
    - do: [join, ann]
    - do: [backend, [repeat, 1000, [timer, t$i, 9000]], [timer, t0, 8000]]
    - {do: [backend, [timer, more, 1]], error: "the room has 1000 timers: the limit is 1000", faults: *backend}
    - do: [input, ann, [timer, more, 1]]
    - {do: [step, 1], faults: [ann input]}
    - do: [backend, [on, tick, [repeat, 31, [timer, u$i, 9000]]]]
    - {do: [backend, [on, tick, [timer, more, 1]]], error: the room has 1031 timers}

- name: players stop at the limit on entities, and the game has a margin
  steps:
    - do: [create, {params: [[spawn, a], [spawn, b], [repeat, 49997, [note, $i]]]}]
    - {do: [backend, [spawn, more]], error: "the room has 50001 entities: the limit is 50000", faults: *backend}
    - {do: [backend, [remove, a], [spawn, more]], error: the room has 50000 entities, faults: *backend}
    - {do: [backend, [remove, a], [remove, b], [spawn, more]], things: {more: {}}}

- name: the state has a size, counted to the byte
  steps:
    - do: [create, {params: [[spawn, a, [ann]], [tag, a, é], [put, a, k, 300], [move, a, -25], [blob, $2000000]]}]
    - do: [backend, [text, a, $2194123]]
    - {do: [backend, [show, a, [anne]]], error: "declared state is 4194305 bytes: the limit is 4194304", faults: *backend}
    # Each failure adds a line of 8 bytes to the log.
    - {do: [backend, [text, a, $2194124]], error: declared state is 4194313 bytes, faults: *backend}
    - {do: [backend, [remove, a], [spawn, a], [text, a, $2194139]], error: declared state is 4194321 bytes, faults: *backend}
    - {do: [backend, [blob, $4194305]], error: the blob is 4194305 bytes, faults: *backend}
    # A room that is over the limit may still shrink.
    - {do: [backend, [text, a, $2194122]], things: {a: {text: $2194122, tags: [é], bag: {k: 300}, at: {x: -25}}}}

- name: in a full room, an input that adds much is left out, and others still move
  steps:
    - do: [create, {params: [[spawn, a], [text, a, $100000], [blob, $4100000]]}]
    - do: [join, ann]
      error: the join made the game fail
      faults: [ann]
    - do: [backend, [on, timer, [text, a, $100000]], [text, a, ""]]
    - do: [join, ann]
    - do: [join, bob]
    - do: [backend, [timer, t, 0]]
    - do: [input, ann, [tag, a, $1000]]
    - do: [input, bob, [add, a, 1000]]
    - {do: [step, 1], faults: [ann input], things: {a: {n: 1000, text: $100000}}}

- name: an input that fills the room is found
  steps:
    - do: [create, {params: [[spawn, a], [blob, $4000000]]}]
    - do: [join, ann]
    - do: [join, bob]
    - do: [input, ann, [add, a, 1]]
    - do: [input, bob, [text, a, $1000000]]
    - {do: [step, 1], faults: [bob input], things: {a: {n: 1}}}

- name: the game itself cannot pass the margin
  steps:
    - do: [backend, [spawn, a], [blob, $4000000], [on, timer, [text, a, $400000]], [timer, t, 0]]
    - {do: [step, 1], error: "the room's declared state is"}
