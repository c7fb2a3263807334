# The key "near" lists the ships in a player's view, and "ships" gives their fields. A ship's x has a precision of 0.1
# and its y of 0.5, and its ammo is private.

- name: a ship comes into view at the radius, and leaves it beyond a tenth more
  steps:
    - do: [join, ann]
    - {do: [backend, [ship, a, 6, 8], [ship, b, 0, -10.5], [ship, c, 1.0e+30, 0]], near: {ann: []}}
    - {do: [backend, [look, ann, [0, 0], 10]], near: {ann: [a]}}
    - {do: [backend, [fly, a, 0, 10.9], [fly, b, 0, -10]], near: {ann: [a, b]}}
    - {do: [backend, [fly, a, 0, 11.1], [fly, b, 0, -10.9]], near: {ann: [b]}}
    - {do: [backend, [fly, a, 0, 10.9]], near: {ann: [b]}}
    - {do: [backend, [sink, b], [ship, b, 0, -10.9]], near: {ann: []}}
    - {do: [backend, [look, ann, [0, 1, 0], 10]], near: {ann: [a]}}
    - {do: [backend, [look, ann, [0, 1, 9], 10]], near: {ann: []}}
    - {do: [backend, [look, ann, everywhere]], near: {ann: [a, b, c]}}
    - {do: [command, ann, [look, ann], [reject, "no"]], error: "no", near: {ann: [a, b, c]}}
    - {do: [backend, [look, ann]], near: {ann: []}}

- name: a full view has only the ships within the radius
  steps:
    - do: [join, ann]
    - do: [backend, [ship, a, 1, 0], [ship, b, 2, 0], [ship, c, 3, 0], [ship, d, 4, 0], [look, ann, [0, 0], 10]]
    - {do: [backend, [fly, a, 10.5, 0]], near: {ann: [a, b, c, d]}}
    - {do: [failover], near: {ann: [b, c, d]}}
    - {do: [backend, [fly, b, 10.5, 0]], near: {ann: [b, c, d]}}
    - {do: [transfer], near: {ann: [c, d]}}
    - do: [backend, [fly, c, 10.5, 0]]
    - {do: [drop, ann], near: {ann: [c, d]}}
    - {do: [return, ann], near: {ann: [d]}}

- name: a player follows a ship, and stays where it sank
  steps:
    - do: [join, ann]
    - {do: [backend, [ship, home, 0, 0], [ship, away, 100, 0], [look, ann, me, 10]], near: {ann: []}}
    - {do: [backend, [ship, me, 1, 0]], near: {ann: [home, me]}}
    - {do: [backend, [fly, me, 95, 0]], near: {ann: [away, me]}}
    - {do: [backend, [sink, me]], near: {ann: [away]}}
    - {do: [backend, [groups, ann, [red]], [look, ann, me, 20]], near: {ann: [away]}}
    - {do: [failover], near: {ann: [away]}}
    - {do: [backend, [look, ann, me, 30]], near: {ann: [away]}}
    - {do: [upgrade, second], near: {ann: [away]}}
    - {do: [backend, [ship, me, 1, 0]], near: {ann: [home, me]}}
    - {do: [backend, [look, ann, nothing, 1000]], near: {ann: []}}

- name: groups are audiences, along with actors and with range
  steps:
    - do: [join, ann]
    - do: [join, bob]
    - do: [join, cat, {spectator: true}]
    - do: [backend, [groups, ann, [red, all, red]], [groups, bob, [all]], [read, groups, ann], [read, groups, dan]]
      answer: [[all, red], []]
    - do: [backend, [spawn, flag, {groups: [red]}], [spawn, map, {actors: [bob], groups: [spectators]}]]
      views: {ann: {flag: {}}, bob: {map: {}}, cat: {map: {}}}
    - do: [backend, [ship, a, 0, 0, {groups: [red]}], [ship, b, 50, 0, {groups: [red]}], [look, ann, a, 10], [look, bob, a, 10]]
      near: {ann: [a], bob: [], cat: []}
    - do: [backend, [sendTo, {actors: [ann], groups: [all, red]}, m, 1], [send, bob, m, 1], [sendTo, {groups: [spectators]}, m, 2]]
      messages: {ann: [[m, 1]], bob: [[m, 1], [m, 1]], cat: [[m, 2]]}
    - {do: [command, bob, [groups, bob, [red]], [reject, "no"]], error: "no", near: {bob: []}}
    - do: [failover]
      views: {ann: {flag: {}}, bob: {map: {}}, cat: {map: {}}}
    - do: [backend, [groups, ann, []], [groups, bob, [red]]]
      views: {ann: {}, bob: {flag: {}, map: {}}}
      near: {ann: [], bob: [a]}
    - do: [upgrade, second]
      views: {bob: {flag: {}, map: {}}, cat: {map: {}}}
      near: {ann: [], bob: [a]}

- name: groups and a viewpoint go with the seat, after the hook for leaving
  steps:
    - do: [join, ann]
    - do: [join, bob]
    - do: [backend, [ship, a, 0, 0], [look, ann, a, 1], [look, bob, a, 1], [groups, ann, [red]], [groups, bob, [red]]]
    - do: [backend, [on, left, [look, $actor, everywhere], [groups, $actor, [late]]], [look, dan, everywhere]]
    - do: [leave, ann]
    - do: [backend, [kick, bob]]
    - {do: [backend, [read, groups, ann], [read, groups, bob]], answer: [[], []]}
    - {do: [join, ann], near: {ann: []}}
    - {do: [join, dan], near: {dan: []}}

- name: only the owner gets private fields and exact numbers
  steps:
    - do: [join, ann]
    - do: [join, bob]
    - do: [backend, [ship, a, 1.234, -0.25], [give, a, ann, 5], [look, ann, everywhere], [look, bob, everywhere]]
      ships: &anns {ann: {a: {owner: ann, x: 1.234, y: -0.25, ammo: 5}}, bob: {a: {owner: ann, x: 1.2, y: -0.5}}}
    - {do: [failover], ships: *anns}
    - do: [backend, [fly, a, -7.77, 0.25], [give, a, ann, 4]]
      ships: {ann: {a: {owner: ann, x: -7.77, y: 0.25, ammo: 4}}, bob: {a: {owner: ann, x: -7.8, y: 0.5}}}
    - do: [backend, [give, a, bob, 4]]
      ships: {ann: {a: {owner: bob, x: -7.8, y: 0.5}}, bob: {a: {owner: bob, x: -7.77, y: 0.25, ammo: 4}}}

- name: a tick takes one step, and other inputs wait behind those sent before them
  steps:
    - do: [join, ann]
    - do: [backend, [spawn, a]]
    - do: [stepInput, ann, [add, a, 1]]
    - do: [input, ann, [text, a, first]]
    - do: [stepInput, ann, [add, a, 10]]
    - do: [stepInput, ann, [add, a, 100]]
    - do: [input, ann, [text, a, last]]
    - {do: [step, 1], things: {a: {n: 1, text: first}}}
    - {do: [step, 1], things: {a: {n: 11, text: first}}}
    - {do: [step, 1], things: {a: {n: 111, text: last}}}
    - {do: [step, 1], things: {a: {n: 111, text: last}}}
    - do: [backend, [save]]
    - do: [stepInput, ann, [add, a, 1000]]
    - do: [failover]
    - {do: [step, 2], things: {a: {n: 111, text: last}}}

- name: the oldest steps are dropped when too many wait
  steps:
    - do: [join, ann]
    - do: [backend, [spawn, a]]
    - do: [stepInput, ann, [add, a, 100]]
    - &one {do: [stepInput, ann, [add, a, 1]]}
    - *one
    - *one
    - *one
    - *one
    - *one
    - *one
    - *one
    - {do: [step, 7], things: {a: {n: 7}}}
    - {do: [step, 3], things: {a: {n: 8}}}

- name: a room with no tick rate takes no step
  type: {tick_rate: 0}
  steps:
    - do: [join, ann]
    - do: [backend, [spawn, a]]
    - do: [stepInput, ann, [add, a, 1]]
    - {do: [backend, [save]], things: {a: {}}, faults: [ann input unreadable]}

- name: a game finds ships where a player saw them, within 400 ms
  steps:
    - do: [join, ann]
    - do: [backend, [ship, a, 0, 0], [ship, own, 0, 0], [give, own, ann, 0]]
    - do: [step, 5]
    - do: [backend, [fly, a, 8, 0], [fly, own, 1, 1]]
    - do: [backend, [fly, a, 16, 4], [ship, new, 0, 0]]
    - do: [seesBehind, ann, 50]
    - do: [input, ann, [fly, a, 24, 0], [aim, ann]]
    - {do: [step, 1], messages: {ann: [[saw, [[a, 12, 2], [own, 1, 1]]]]}}
    # The moment does not go back.
    - do: [seesBehind, ann, 900]
    - do: [input, ann, [aim, ann]]
    - {do: [step, 1], messages: {ann: [[saw, [[a, 12, 2], [own, 1, 1]]]]}}
    # A command has the lag of the latest input, which was two ticks and a half.
    - {do: [command, ann, [aim, ann]], messages: {ann: [[saw, [[a, 20, 2], [own, 1, 1], [new, 0, 0]]]]}}
    - do: [backend, [fly, a, 32, 0], [sink, new], [ship, new, 5, 5]]
    - do: [input, ann, [aim, ann]]
    - {do: [step, 1], messages: {ann: [[saw, [[a, 24, 0], [own, 1, 1]]]]}}
    # A resume leaves no history.
    - do: [backend, [fly, a, 40, 0]]
    - do: [failover]
    - do: [input, ann, [fly, a, 48, 0], [aim, ann]]
    - {do: [step, 1], messages: {ann: [[saw, [[a, 40, 0], [own, 1, 1], [new, 5, 5]]]]}}

- name: a player who has sent no input is taken to see the present
  steps:
    - do: [join, ann]
    - do: [command, ann, [ship, a, 1, 2], [aim, ann]]
      messages: {ann: [[saw, [[a, 1, 2]]]]}
