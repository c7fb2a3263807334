- name: a failover goes back to the last snapshot, and applies commands since then again
  steps:
    - do: [create, {params: [[spawn, ticks], [spawn, a], [on, tick, [add, ticks, 1]]]}]
    - do: [join, ann]
    - {do: [command, ann, [add, a, 1], [count]], answer: [1, 1]}
    - {do: [advance, 1000], clock: [13, 1200]}
    - do: [queue, ann, [add, a, 10], [count]]
    - do: [input, ann, [add, a, 100]]
    - {do: [step, 5], clock: [18, 1700], results: {ann: [[11, 2]]}, things: {ticks: {n: 18}, a: {n: 111}}}
    - do: [failover]
      clock: [14, 1200]
      results: {ann: [[11, 1]]}
      views: {ann: {ticks: {n: 14}, a: {n: 11}}}
      log: [joined ann, resumed]
    - {do: [failover], things: {ticks: {n: 14}, a: {n: 11}}}

- name: a seen room loses nothing that anyone saw
  type: {durability: seen}
  steps:
    - do: [create, {params: [[spawn, ticks], [spawn, a], [on, tick, [add, ticks, 1]]]}]
    - do: [join, ann]
    - do: [queue, ann, [add, a, 10], [broadcast, m], [read, room]]
    - do: [input, ann, [add, a, 100]]
    - {do: [step, 5], messages: {ann: [[m, null]]}, clock: [7, 600]}
    - do: [queue, ann, [add, a, 1]]
    - do: [failover]
      clock: [9, 700]
      things: {ticks: {n: 9}, a: {n: 111}}
      messages: {ann: []}
      results: {ann: [[10, [test, plain, backend, "", seen, 100, false]], [111]]}

- name: a seen room does not go back from a host's first tick
  type: {durability: seen}
  steps:
    - do: [join, ann]
    - {do: [failover], clock: [3, 100]}
    - {do: [failover], clock: [4, 100]}

- name: all declared state survives a failover
  steps:
    - do: [join, ann]
    - do: [join, bob]
    - do: [input, ann, [spawn, a, [bob]], [move, a, 4], [text, a, é], [tag, a, red], [put, a, k, 2],
           [property, p, "1"], [blob, b], [timer, t, 2000], [save]]
    - do: [step, 1]
    - do: [input, ann, [spawn, lost], [unset, p], [blob, lost], [cancel, t]]
    - do: [step, 1]
    - do: [failover]
      views: {ann: {}, bob: {a: {at: {x: 4}, text: é, tags: [red], bag: {k: 2}}}}
      values: [{p: "1"}, false, b]
    - {do: [backend, [read, timer, t], [read, seats]], answer: [1900, [ann, bob]]}

- name: an event, a lock, a kick and a backend's command are stored at once
  steps:
    - do: [create, {params: [[spawn, a]]}]
    - do: [join, ann]
    - do: [join, bob]
    - do: [input, ann, [add, a, 1], [emit, paid, {to: ann}]]
    - {do: [step, 1], events: [[paid, {to: ann}]]}
    - {do: [failover], things: {a: {n: 1}}}
    - do: [input, ann, [add, a, 1], [lock, true]]
    - do: [step, 1]
    - {do: [failover], things: {a: {n: 2}}, values: [{}, true, ""]}
    - do: [input, ann, [add, a, 1], [kick, bob]]
    - do: [step, 1]
    - {do: [failover], things: {a: {n: 3}}, seats: [ann]}
    - do: [backend, [add, a, 1]]
    - {do: [failover], things: {a: {n: 4}}}
    - {do: [command, ann, [emit, paid, 2]], events: [[paid, {to: ann}], [paid, 2]]}

- name: messages that a failover repeats are dropped, and new ones are not
  steps:
    - do: [create, {params: [[on, timer, [broadcast, rang]], [on, resumed, [broadcast, back]]]}]
    - do: [join, ann]
    - do: [command, ann, [broadcast, m], [timer, t, 100]]
    - {do: [step, 2], messages: {ann: [[m, null], [rang, null]]}}
    - do: [failover]
    - {do: [step, 2], messages: {ann: [[back, null]]}, log: [joined ann, resumed, timer t]}
    - do: [command, ann, [broadcast, m], [timer, t, 100]]
    - {do: [step, 2], messages: {ann: [[m, null], [rang, null]]}}

- name: grace and timers keep counting down through a failover
  steps:
    - do: [join, ann]
    - do: [command, ann, [timer, t, 2500]]
    - do: [drop, ann]
    - {do: [advance, 2500], log: [joined ann, graceStarted ann 3300, timer t]}
    - {do: [failover], clock: [25, 2300], log: [resumed]}
    - {do: [advance, 800], log: [timer t], seats: [ann]}
    - {do: [step, 1], log: [graceEnded ann, left ann expired]}

- name: under the policy wait a room resumes
  type: {on_loss: wait, wait: 1m}
  steps:
    - do: [join, ann]
    - do: [command, ann, [spawn, a]]
    - {do: [failover], things: {a: {}}, ending: null}

- name: under the policy close a room ends as it was last stored
  type: {on_loss: close}
  steps:
    - do: [join, ann]
    - do: [command, ann, [spawn, a]]
    - do: [failover]
      ending: [authority_lost, "", null]
      ended: {ann: [room_closed, ""]}
      things: {}
      views: {ann: {a: {}}}
      log: [joined ann]
      clock: [2, 100]

- name: a transfer comes after its notice, and loses nothing
  type: {notice: 500ms}
  steps:
    - do: [create, {params: [[spawn, ticks], [on, tick, [add, ticks, 1]]]}]
    - do: [join, ann]
    - do: [command, ann, [count], [spawn, a]]
    - do: [input, ann, [add, a, 1]]
    - do: [transfer]
      log: [joined ann, notice transfer drain 800, resumed]
      clock: [9, 700]
      views: {ann: {ticks: {n: 9}, a: {n: 1}}}
    - {do: [command, ann, [count]], answer: [1]}

- name: a game may close its room on notice
  steps:
    - do: [backend, [on, notice, [close, early]]]
    - {do: [transfer], ending: [finished, "", early]}

- name: resumed may kick
  steps:
    - do: [join, ann]
    - do: [backend, [on, resumed, [kick, ann, too late]]]
    - {do: [failover], seats: [], log: [joined ann, resumed, left ann kicked], ended: {ann: [expired, ""]}}

- name: a build may add a field, and then the old one cannot come back
  steps:
    - {do: [upgrade, wider], score: {points: 7, bonus: 0}}
    - {do: [upgrade, first], error: drops field "bonus" of kind "score", score: {points: 7, bonus: 0}}

- name: a build that cannot take the state is refused, and the room plays on
  steps:
    - do: [join, ann]
    - do: [command, ann, [spawn, a], [blob, stuck]]
    - {do: [upgrade, renamed], error: 'drops field "points" of kind "score" under the same state version, 1'}
    - {do: [upgrade, distant], error: "the state has version 1, and this build of scripted reads versions 3 to 3"}
    - {do: [upgrade, careless], error: points}
    - {do: [upgrade, second], error: "migrate from version 1 to 2: the blob is stuck"}
    - {do: [command, ann, [add, a, 1]], answer: [1], score: {points: 7}, values: [{}, false, stuck]}

- name: a migration runs once, and another takes the room back
  steps:
    - do: [join, ann]
    - do: [join, bob]
    - {do: [upgrade, second], score: {total: 7}, views: {ann: {from-1: {}}, bob: {}}}
    - {do: [failover], score: {total: 7}, values: [{}, false, " from 1"]}
    - {do: [upgrade, first], score: {points: 7}, values: [{}, false, " from 1 from 2"]}

- name: an exported room is loaded and migrated
  steps:
    - {do: [load, distant], error: reads versions 3 to 3}
    - do: [load, second]
      clock: [41, 4000]
      score: {total: 9}
      views: {ann: {hand: {n: 2, tags: [é]}, from-1: {}}, bob: {}}
      things: {hand: {n: 2, tags: [é]}, deck: {}, from-1: {}}
      values: [{map: ice}, true, saved from 1]
    - do: [command, ann, [read, room], [read, seats], [read, timer, round]]
      answer: [[r1, saved, backend, "", seen, 50, false], [ann, bob in grace, eve spectator], 450]
    - {do: [advance, 1450], log: [resumed, timer round, graceEnded bob, left bob expired, notice close grace_expired 5500, closing grace_expired]}
