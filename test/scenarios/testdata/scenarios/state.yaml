- name: a new room gets its parameters, properties and creator
  steps:
    - do: [create, {params: [[spawn, a], [add, a, 2]], properties: {map: ice}, creator: {scope: player, subject: ann}}]
      things: {a: {n: 2}}
      clock: [1, 0]
    - do: [backend, [read, room], [read, values], [read, clock]]
      answer: [[test, plain, player, ann, snapshot, 100, false], [{map: ice}, false, ""], [2, 100]]

- name: a game may refuse its parameters
  steps:
    - {do: [create, {params: [[reject, no such map]]}], error: "refused: the game refused to create the room: no such map"}

- name: a failure in created makes no room
  steps:
    - {do: [create, {params: [[throw]]}], error: scripted failure}

- name: every sort of field reaches players
  steps:
    - do: [join, ann]
    - do: [command, ann, [spawn, a], [add, a, -300], [move, a, 4], [text, a, é🎲], [tag, a, red], [put, a, gold, 2]]
      answer: [-300]
      views: {ann: {a: {n: -300, at: {x: 4}, text: é🎲, tags: [red], bag: {gold: 2}}}}
    - do: [command, ann, [move, a, 5], [tag, a, big], [put, a, gold, 0]]
      answer: null
      views: {ann: {a: {n: -300, at: {x: 5}, text: é🎲, tags: [red, big]}}}

- name: entities keep their spawn order, and an id may be used again at once
  steps:
    - do: [join, ann]
    - do: [command, ann, [spawn, c], [spawn, a], [spawn, b], [add, c, 1]]
    - do: [command, ann, [remove, c], [remove, c], [spawn, c], [spawn, d], [remove, d], [read, things], [read, count]]
      answer: [true, false, true, [a, b, c], 3]
      views: {ann: {a: {}, b: {}, c: {}}}
    - do: [transfer]
    - {do: [command, ann, [read, things]], answer: [[a, b, c]]}

- name: an id belongs to one kind
  steps:
    - {do: [backend, [remove, log], [show, log]], answer: [false, false]}
    - {do: [backend, [spawn, log]], error: an entity of kind "note" has that id, faults: [backend]}

- name: an audience decides who sees an entity
  steps:
    - do: [create, {params: [[spawn, all], [spawn, none, []], [spawn, hand, [ann, eve]]]}]
    - do: [join, ann]
    - do: [join, bob]
    - do: [join, eve, {spectator: true}]
      views: {ann: {all: {}, hand: {}}, bob: {all: {}}, eve: {all: {}, hand: {}}}
    - do: [command, ann, [add, hand, 1], [show, hand, [bob, bob]], [show, all, []], [show, none], [show, missing]]
      answer: [1, true, true, true, false]
      views: &moved {ann: {none: {}}, bob: {none: {}, hand: {n: 1}}, eve: {none: {}}}
    - {do: [transfer], views: *moved}

- name: properties, the lock and the blob are set and read
  steps:
    - do: [backend, [property, a, "1"], [property, b, "2"], [lock, true], [blob, secret]]
      values: [{a: "1", b: "2"}, true, secret]
    - do: [backend, [unset, a], [unset, c], [property, b, ""], [lock, false], [blob, ""], [read, values]]
      answer: [[{b: ""}, false, ""]]
      values: [{b: ""}, false, ""]
    - {do: [backend, [unset, b]], values: [{}, false, ""]}

- name: timers run once, in the order due and then by name
  steps:
    - do: [backend, [timer, late, 290], [timer, b, 250], [timer, a, 250], [timer, gone, 10], [timer, moved, 10]]
    - do: [step, 0]
      clock: [2, 100]
    - {do: [step, 1], log: [timer gone, timer moved]}
    - do: [backend, [timer, moved, 500], [timer, gone, 50], [cancel, gone], [cancel, gone], [read, timer, a], [read, timer, gone]]
      answer: [true, false, 50, false]
    - {do: [step, 1], log: [timer a, timer b, timer late]}
    - {do: [advance, 399], log: []}
    - {do: [advance, 1], log: [timer moved]}
    - {do: [advance, 5000], log: []}

- name: a due timer does not run if a command of the same tick cancels or moves it
  steps:
    - do: [backend, [timer, a, 100], [timer, b, 100]]
    - {do: [backend, [cancel, a], [timer, b, 200]], log: []}
    - {do: [step, 2], log: [timer b]}

- name: a timer may set itself again
  steps:
    - do: [backend, [spawn, a], [on, timer, [add, a, 1], [timer, t, 1000]], [timer, t, -5]]
    - {do: [advance, 3100], things: {a: {n: 4}}}

- name: a room with no tick rate runs only when something happens
  type: {tick_rate: 0}
  steps:
    - {do: [join, ann], clock: [2, 0]}
    - {do: [step, 5], clock: [2, 0]}
    - {do: [advance, 1500], clock: [2, 0]}
    - {do: [command, ann, [spawn, a], [timer, t, 1234]], clock: [3, 1500]}
    - do: [input, ann, [add, a, 1]]
    - {do: [step, 5], clock: [4, 1500], things: {a: {n: 1}}}
    - {do: [advance, 9000], clock: [5, 2734], log: [joined ann, timer t]}

- name: ticks do not drift
  type: {tick_rate: 30}
  steps:
    - {do: [advance, 10000], clock: [301, 10000]}
    - {do: [step, 1], clock: [302, 10033]}
