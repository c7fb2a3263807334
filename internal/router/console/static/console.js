// Generated from internal/router/console/web by `npm run build`. Do not edit.

// src/api.ts
var Refusal = class extends Error {
  code;
  constructor(code, message) {
    super(message);
    this.code = code;
  }
};
var messageOf = (error) => error instanceof Error ? error.message : String(error);
var deniesToken = (error) => error instanceof Refusal && ["bad_token", "token_expired", "forbidden"].includes(error.code);
var router = new URL("..", location.href).href.slice(0, -1);
var usualTimeoutMs = 2e4;
var leastSkewMs = 2e3;
var skewMs = 0;
var now = () => Date.now() + skewMs;
async function call(method, path, token, body, signal = AbortSignal.timeout(usualTimeoutMs)) {
  let response;
  try {
    response = await fetch(router + path, {
      method,
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      body: body ? JSON.stringify(body) : null,
      cache: "no-store",
      // else the browser holds a call back until the last one of its address is answered
      signal
    });
  } catch {
    throw new Refusal("unanswered", "the router does not answer");
  }
  const skew = Date.parse(response.headers.get("Date") ?? "") + 500 - Date.now();
  skewMs = Math.abs(skew) > leastSkewMs ? skew : 0;
  const answer = await response.json().catch(() => void 0);
  if (response.ok && answer) return answer;
  if (answer?.error?.message) throw new Refusal(answer.error.code, answer.error.message);
  throw new Refusal("unanswered", `the router does not answer (HTTP status ${response.status})`);
}
async function listHosts(token) {
  const { hosts = [], storeProblems = [] } = await call("GET", "/v1/hosts", token);
  return { hosts, storeProblems };
}
async function listBuilds(token) {
  return (await call("GET", "/v1/builds", token)).builds ?? [];
}
async function listWebhooks(token) {
  return (await call("GET", "/v1/webhooks", token)).webhooks ?? [];
}
async function listBackends(token) {
  return (await call("GET", "/v1/backends", token)).backends ?? [];
}
async function listMoves(token, room = "") {
  return (await call("GET", `/v1/moves?roomId=${encodeURIComponent(room)}`, token)).moves ?? [];
}

// src/dom.ts
function h(name, props = {}, ...children) {
  return { name, props, children };
}
var drawn = /* @__PURE__ */ new WeakMap();
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (child === false || child === void 0) return [];
  return [typeof child === "number" ? String(child) : child];
}
function identity(tag) {
  return typeof tag === "object" ? `${tag.name} ${tag.props.key ?? tag.props.id ?? tag.props.class ?? ""}` : "";
}
function render(parent, content) {
  const spare = /* @__PURE__ */ new Map();
  for (const node of parent.childNodes) {
    const id = identity(drawn.get(node));
    spare.set(id, [...spare.get(id) ?? [], node]);
  }
  const nodes = flatten(content).map((tag) => patch(spare.get(identity(tag))?.shift(), tag));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}
function patch(old, tag) {
  if (typeof tag === "string") {
    const text = old ?? document.createTextNode("");
    if (text.nodeValue !== tag) text.nodeValue = tag;
    return text;
  }
  const element = old instanceof Element ? old : document.createElement(tag.name);
  const before = drawn.get(element)?.props ?? {};
  for (const name of Object.keys({ ...before, ...tag.props })) {
    const value = tag.props[name];
    if (value === before[name] || name === "key") continue;
    if (name.startsWith("on")) Reflect.set(element, name, typeof value === "function" ? value : null);
    else if (value === void 0 || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  drawn.set(element, tag);
  render(element, tag.children);
  return element;
}
function find(selector, type) {
  const element = document.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}
function submitted(handle) {
  return (event) => {
    event.preventDefault();
    const data = new FormData(event.target);
    handle((name) => String(data.get(name) ?? "").trim());
  };
}

// src/operator.ts
var key = `roomd.operator ${router}`;
var operatorToken = () => sessionStorage.getItem(key) ?? localStorage.getItem(key) ?? "";
var signIn = (token) => sessionStorage.setItem(key, token);
function signOut() {
  sessionStorage.removeItem(key);
  localStorage.removeItem(key);
}
async function redeemLink() {
  const code = /^#code=(.*)/.exec(location.hash)?.[1];
  if (code === void 0) return;
  history.replaceState(null, "", location.pathname + location.search);
  try {
    const { token } = await call("POST", "/dev/session", "", { code });
    signOut();
    localStorage.setItem(key, token);
  } catch (error) {
    if (!operatorToken()) throw error;
  }
}

// src/parts.ts
var numbers = new Intl.NumberFormat("en");
var count = (n) => numbers.format(BigInt(n));
var plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
function span(seconds) {
  if (seconds < 1) return `${Math.max(0, Math.round(seconds * 1e3))} ms`;
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 172800) return `${Math.floor(seconds / 3600)} h`;
  return plural(Math.floor(seconds / 86400), "day");
}
function duration(seconds) {
  if (seconds < 60) return span(seconds);
  const [s, min, hours, days] = [seconds % 60, seconds / 60 % 60, seconds / 3600 % 24, seconds / 86400];
  const units = [
    [days, (n) => plural(n, "day")],
    [hours, (n) => `${n} h`],
    [min, (n) => `${n} min`],
    [s, (n) => `${n} s`]
  ];
  const largest = units.findIndex(([n]) => n >= 1);
  return units.slice(largest, largest + 2).filter(([n]) => n >= 1).map(([n, words]) => words(Math.floor(n))).join(" ");
}
var countdown = (ms) => ms > 0 ? duration(Math.ceil(ms / 1e3)) : "0 s";
var tones = {
  ready: "good",
  running: "good",
  connected: "good",
  protected: "good",
  current: "good",
  active: "good",
  starting: "info",
  reserved: "info",
  transfer: "info",
  draining: "warn",
  degraded: "warn",
  recovering: "warn",
  unprotected: "warn",
  failover: "warn",
  unreachable: "bad",
  failing: "bad",
  paused: "bad",
  stopped: "bad"
};
var badge = (word, tone = tones[word] ?? "plain") => h("span", { class: `badge ${tone}` }, word);
var banner = (tone, ...content) => h("p", { class: `banner ${tone}`, role: tone === "bad" ? "alert" : "status" }, content);
var empty = (title, ...hint) => h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, hint));
var userText = (text) => h("bdi", {}, text);
var stat = (id, label, value, note) => h(
  "div",
  { class: "stat", key: id },
  h("dt", {}, label),
  h("dd", { id }, value),
  note && h("dd", { class: "note" }, note)
);
var panel = (id, title, tools, ...content) => h("section", { id, class: "panel" }, h("header", {}, h("h2", {}, title), tools), content);
function table(columns2, rows) {
  const head = columns2.map((column) => h("th", { scope: "col" }, column));
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows)));
}
var row = (key2, ...cells) => h(
  "tr",
  { key: key2 },
  cells.map((cell) => h("td", {}, cell))
);
var button = (id, label, press, kind = "", name) => h(
  "button",
  {
    key: id,
    "data-do": id,
    type: "button",
    class: kind,
    "aria-label": name,
    "aria-disabled": !press && "true",
    onclick: press
  },
  label
);
function masthead(here, { dev, deployed }, ...tools) {
  const link = (place, href, label) => h("a", { href, "aria-current": here === place && "page" }, label);
  return [
    h("span", { class: "brand" }, h("img", { src: "../console/icon.svg", alt: "" }), "roomd", dev && badge("dev")),
    h(
      "nav",
      { "aria-label": "Pages" },
      link("cluster", "../console/#/", "Cluster"),
      link("queues", "../console/#/queues", "Queues"),
      (deployed || here === "builds") && link("builds", "../console/#/builds", "Builds"),
      link("timeline", "../console/#/timeline", "Timeline"),
      dev && link("arena", "../arena/", "Arena")
    ),
    h("div", { class: "tools" }, tools)
  ];
}

// src/console/page.ts
var hasBuilds = (shell2) => (shell2.builds.value?.length ?? 0) > 0;
function failureOf(error) {
  const unknown = error instanceof Refusal && error.code === "unanswered";
  return unknown ? `That may or may not have worked: ${error.message}.` : `That did not work: ${messageOf(error)}.`;
}
function act(shell2, doing, done, action) {
  shell2.notify("info", doing);
  action.then(
    () => shell2.notify("good", done),
    (error) => shell2.notify("bad", failureOf(error))
  );
}
var readWaitMs = 500;
var readLateMs = 3e3;
var BackgroundRead = class {
  value;
  failure = "";
  askedAt;
  /** Why the value is missing or old, if it is. */
  get fault() {
    const late = this.askedAt !== void 0 && performance.now() - this.askedAt > readLateMs;
    return this.failure || (late ? "the store has not answered" : "");
  }
  /** Reads again, unless the last read is still under way, and waits only a moment. */
  async refresh(read) {
    if (this.askedAt !== void 0) return;
    await Promise.race([this.read(read), new Promise((resolve) => setTimeout(resolve, readWaitMs))]);
  }
  async read(read) {
    this.askedAt = performance.now();
    try {
      [this.value, this.failure] = [await read(), ""];
    } catch (error) {
      this.failure = messageOf(error);
    }
    this.askedAt = void 0;
  }
};
function matcher(search) {
  const terms = search.toLowerCase().split(/\s+/);
  return (text) => terms.every((term) => text.includes(term));
}
function age(time) {
  const seconds = Math.floor((now() - Date.parse(time)) / 1e3);
  return seconds < 1 ? "0 s" : span(seconds);
}
var roomLink = (id) => h("a", { class: "mono", href: `#/rooms/${encodeURIComponent(id)}` }, id);
var finding = (key2, tone, title, lines) => h(
  "li",
  { key: key2, class: tone },
  h("strong", {}, title),
  h(
    "ul",
    {},
    lines.map((line) => h("li", { class: "lines" }, line))
  )
);
var searchBox = (id, label, value, changed) => h("input", {
  id,
  value,
  type: "search",
  placeholder: label,
  "aria-label": label,
  oninput: (event) => changed(event.target.value)
});
var pageSize = 25;
var Pager = class {
  first = 0;
  shell;
  constructor(shell2) {
    this.shell = shell2;
  }
  rewind() {
    this.first = 0;
  }
  view(items, draw2) {
    if (this.first >= items.length) this.first = Math.max(0, Math.ceil(items.length / pageSize) - 1) * pageSize;
    const end = Math.min(this.first + pageSize, items.length);
    const turn = (by) => () => {
      this.first += by;
      this.shell.draw();
    };
    return [
      draw2(items.slice(this.first, end)),
      items.length > pageSize && h(
        "footer",
        { class: "pager" },
        h("span", {}, `${count(this.first + 1)}\u2013${count(end)} of ${count(items.length)}`),
        button("previous", "Previous", this.first > 0 && turn(-pageSize)),
        button("next", "Next", end < items.length && turn(pageSize))
      )
    ];
  }
};

// src/console/dialog.ts
var dialog = find("dialog", HTMLDialogElement);
var open;
var shows = (question) => open?.question === question && dialog.open;
function ask(shell2, question) {
  open = { question, shell: shell2, busy: false, failure: "" };
  render(dialog, []);
  drawDialog();
  dialog.showModal();
  return () => shows(question);
}
var dismiss = () => dialog.close();
async function confirm(field) {
  const mine = open;
  if (!mine || mine.busy || !mine.question.ready()) return;
  [mine.busy, mine.failure] = [true, ""];
  drawDialog();
  try {
    if (await mine.question.agreed(field) && shows(mine.question)) dismiss();
  } catch (error) {
    mine.failure = failureOf(error);
    if (!shows(mine.question)) mine.shell.notify("bad", mine.failure);
  }
  mine.busy = false;
  drawDialog();
}
function drawDialog() {
  if (!open) return;
  const { question, busy, failure: failure2 } = open;
  const unusable = (busy || !question.ready()) && "true";
  render(
    dialog,
    h(
      "form",
      { onsubmit: submitted(confirm) },
      h("h2", { id: "question" }, question.title),
      question.body(),
      failure2 !== "" && banner("bad", failure2),
      h(
        "footer",
        {},
        // What has been sent cannot be called back.
        button("cancel", busy ? "Hide" : "Cancel", dismiss),
        h(
          "button",
          { class: "danger solid", "data-do": "confirm", "aria-disabled": unusable },
          busy ? "Waiting for the cluster\u2026" : question.verb
        )
      )
    )
  );
}

// src/console/rollback.ts
var trialTimeoutMs = 3e5;
function askToRollBack(shell2, from, to) {
  const stands = ({ id, state }) => shell2.builds.value?.find((build) => build.id === id)?.state === state;
  const unchanged = () => stands(from) && stands(to);
  const named2 = ({ id, version = 0, deployedAt }) => [
    h("span", { class: "mono" }, id),
    ` (version ${version}, deployed ${age(deployedAt)} ago)`
  ];
  ask(shell2, {
    title: ["Roll back ", userText(from.game), "?"],
    verb: "Roll back",
    body: () => [
      !unchanged() && banner("warn", "The game's builds have changed since this was asked."),
      h("p", {}, "Rooms move from ", named2(from), " to ", named2(to), "."),
      h(
        "p",
        { class: "note" },
        "That build is first tried on the rooms' snapshots. If it would drop state, nothing changes."
      )
    ],
    ready: unchanged,
    async agreed() {
      const path = `/v1/builds/${encodeURIComponent(to.id)}/deploy`;
      await call("POST", path, operatorToken(), { rollback: true }, AbortSignal.timeout(trialTimeoutMs));
      shell2.notify("good", `${from.game} is going back to build ${to.id}.`);
      return true;
    }
  });
}

// src/console/builds.ts
function byGame(builds = []) {
  const games = /* @__PURE__ */ new Map();
  for (const build of builds) games.set(build.game, [...games.get(build.game) ?? [], build]);
  return [...games];
}
var currentOf = (builds) => builds.find(({ state }) => state === "current");
var buildId = (id) => h("span", { class: "mono" }, id);
function size(bytes = 0) {
  return bytes < 1 << 20 ? `${count(Math.ceil(bytes / 1024))} KiB` : `${(bytes / (1 << 20)).toFixed(1)} MiB`;
}
var buildRow = (build) => row(
  build.id,
  buildId(build.id),
  badge(build.state),
  count(build.rooms ?? 0),
  build.version ?? 0,
  size(build.size),
  age(build.deployedAt),
  build.deployedBy ? h("span", { class: "clipped" }, userText(build.deployedBy)) : "\u2013"
);
function progress({ rooms: moved = 0, rollout = {} }) {
  const { moving = 0, finishing = 0, blocked = 0 } = rollout;
  const all = moved + moving + finishing + blocked;
  if (moved === all) return false;
  const part = (n, words, tone) => n > 0 && badge(`${count(n)} ${words}`, tone);
  return h(
    "div",
    { class: "rollout" },
    h("progress", { max: all, value: moved, "aria-hidden": "true" }),
    h("strong", {}, `${count(moved)} of ${plural(all, "room")} moved`),
    part(moving, "moving", "info"),
    part(finishing, "finishing on an older build", "plain"),
    part(blocked, "blocked", "bad")
  );
}
function blockedRooms({ rollout = {} }) {
  const { blocked = 0, blockedRooms: named2 = [] } = rollout;
  if (blocked === 0) return false;
  const lines = named2.map(({ id, detail }) => [roomLink(id), " ", userText(detail)]);
  if (blocked > named2.length) lines.push(h("span", { class: "note" }, `and ${count(blocked - named2.length)} more`));
  return finding("blocked", "bad", `${plural(blocked, "room")} cannot move to the current build`, lines);
}
var maxHostsNamed = 10;
function unableHosts({ id, problems = [] }) {
  if (problems.length === 0) return false;
  const lines = problems.slice(0, maxHostsNamed).map(userText);
  const more = problems.length - lines.length;
  if (more > 0) lines.push(h("span", { class: "note" }, `and ${count(more)} more`));
  return finding(`hosts ${id}`, "warn", [`${plural(problems.length, "host")} cannot run `, buildId(id)], lines);
}
function whyStopped({ id, detail }, laterBuilds) {
  const title = [buildId(id), " was stopped and rolled back"];
  return !!detail && finding(`stopped ${id}`, laterBuilds === 0 ? "bad" : "plain", title, [userText(detail)]);
}
function gamePanel(shell2, game, builds) {
  const current = currentOf(builds);
  const previous = builds.find(({ state }) => state === "previous");
  const rollBack = current && previous ? () => askToRollBack(shell2, current, previous) : false;
  const findings = [current && blockedRooms(current), ...builds.map(whyStopped), ...builds.map(unableHosts)];
  return panel(
    `game-${game}`,
    userText(game),
    [
      !previous && h("span", { class: "note" }, "No build to go back to"),
      button("rollback", "Roll back", rollBack, "danger", `Roll back ${game}`)
    ],
    current && progress(current),
    findings.some(Boolean) && h("ul", { class: "plan" }, findings),
    table(["Build", "State", "Rooms", "Version", "Size", "Age", "Deployed by"], builds.map(buildRow))
  );
}
function deployBanners(all) {
  return byGame(all).map(([game, builds]) => {
    const { moving = 0, blocked = 0 } = currentOf(builds)?.rollout ?? {};
    const line = (tone, words) => banner(tone, userText(game), `: ${words}. `, h("a", { href: "#/builds" }, "See its builds"));
    if (builds[0]?.state === "stopped") return line("warn", "its newest build failed rooms, and was rolled back");
    if (blocked > 0) return line("warn", `${plural(blocked, "room")} cannot move to its current build`);
    return moving > 0 && line("info", `${plural(moving, "room")} yet to move to its current build`);
  });
}
function buildsPage(shell2) {
  const none = empty("No game is deployed", "Ship one with ", h("code", {}, "roomd deploy game.ts"), ".");
  return {
    place: "builds",
    title: "Builds",
    async load() {
    },
    // the shell reads the builds for every page
    view: () => [
      h("h1", { tabindex: -1 }, "Builds"),
      shell2.builds.fault !== "" && banner("bad", `The builds cannot be read now: ${shell2.builds.fault}.`),
      shell2.builds.value?.length === 0 && h("section", { class: "panel" }, none),
      byGame(shell2.builds.value).map(([game, builds]) => gamePanel(shell2, game, builds))
    ]
  };
}

// src/console/backends.ts
function backendBanners(backends = []) {
  return backends.map(
    ({ name, state }) => state !== "active" && banner(state === "failing" ? "bad" : "warn", h("strong", {}, `Backend ${name}`), ` is ${state}.`)
  );
}
var ago = (time) => time ? `${age(time)} ago` : "\u2013";
var backendRow = ({ name, state, url, status = {} }) => row(
  name,
  name,
  badge(state),
  ago(status.answeredAt),
  ago(status.failedAt),
  h("span", { class: "clipped" }, userText(url))
);
var failure = ({ name, state, status = {} }) => state === "failing" && finding(name, "bad", `The latest call to ${name} failed`, [userText(status.error ?? "")]);
function backendPanel({ value: backends = [], fault: fault2 }) {
  if (backends.length === 0) return false;
  const findings = backends.map(failure);
  return panel(
    "backends",
    "Backends",
    h("span", { class: "note" }, "Manage them with ", h("code", {}, "roomd backends")),
    fault2 !== "" && banner("warn", `This is out of date: ${fault2}.`),
    findings.some(Boolean) && h("ul", { class: "plan" }, findings),
    table(["Name", "State", "Last answer", "Last failure", "URL"], backends.map(backendRow))
  );
}

// src/console/drain.ts
var drainCall = (method, host, body) => call(method, `/v1/hosts/${encodeURIComponent(host.name)}/drain`, operatorToken(), body);
var worstFirst = ["bad", "warn", "good"];
var readingMs = 1e3;
var retryMs = 1e3;
function effectOf({ action, atDeadline }) {
  if (atDeadline === "close") return ["bad", "will be ended at the deadline"];
  if (atDeadline === "wait") return ["bad", "will be stopped at the deadline"];
  if (atDeadline) return ["warn", "will be interrupted at the deadline"];
  return action === "transfer" ? ["good", "will move, losing nothing"] : ["warn", "cannot move"];
}
var outcomeOf = (room) => room.action === "transfer" ? "" : room.detail ?? room.action;
function plan(rooms, named2) {
  const groups = /* @__PURE__ */ new Map();
  for (const room of rooms) {
    const [tone, effect] = effectOf(room);
    const group = groups.get(outcomeOf(room)) ?? { tone, effect, rooms: [] };
    groups.set(outcomeOf(room), group);
    group.rooms.push(room);
  }
  const line = ({ id, type, players: players2 = 0 }) => h("li", { key: id }, roomLink(id), ` ${type}, ${plural(players2, "player")}`);
  const items = [...groups].sort(([, a], [, b]) => worstFirst.indexOf(a.tone) - worstFirst.indexOf(b.tone)).map(
    ([outcome, { tone, effect, rooms: rooms2 }]) => h(
      "li",
      { key: outcome, class: tone },
      h("strong", {}, `${plural(rooms2.length, "room")} ${effect}`),
      outcome !== "" && h("p", { class: "note" }, userText(`${outcome.charAt(0).toUpperCase()}${outcome.slice(1)}.`)),
      h(
        "ul",
        {},
        rooms2.slice(0, named2).map(line),
        rooms2.length > named2 && h("li", { class: "note" }, `and ${count(rooms2.length - named2)} more`)
      )
    )
  );
  return h("ul", { class: "plan" }, items);
}
function hasUnseenChanges(fresh, shown, askedAgain) {
  const key2 = (room) => `${askedAgain ? room.type : room.id} ${outcomeOf(room)}`;
  const seen = new Set(shown.rooms?.map(key2));
  return fresh.incarnation !== shown.incarnation || (fresh.rooms ?? []).some((room) => !seen.has(key2(room)));
}
function askToDrain(shell2, host) {
  let shown;
  let failure2 = "";
  let changedAt;
  const preview = async () => (await drainCall("POST", host, { dryRun: true })).drain;
  const planView = () => {
    if (failure2) return banner("bad", `There is no plan to show: ${failure2}.`);
    if (!shown) return h("p", { class: "note" }, "Waiting for the plan\u2026");
    return [
      changedAt !== void 0 && banner("warn", "The plan has changed, so nothing was done. This is the new one."),
      h(
        "p",
        { id: "afterwards" },
        shown.exits ? "It gets no new rooms, and is told to exit once it is empty. Undraining does not start it again." : "It gets no new rooms until it restarts or is undrained."
      ),
      shown.rooms?.length ? plan(shown.rooms, 20) : h("p", {}, "It has no rooms.")
    ];
  };
  const deadline = h("input", { name: "minutes", type: "number", value: 10, min: 1, max: 43200, required: true });
  const asking = ask(shell2, {
    title: [host.external ? "Drain the dedicated server " : "Drain ", userText(host.name), "?"],
    verb: "Drain",
    body: () => [planView(), h("label", {}, "Deadline, in minutes", deadline)],
    ready: () => shown !== void 0 && (changedAt === void 0 || performance.now() - changedAt > readingMs),
    async agreed(field) {
      const fresh = await preview();
      if (!asking() || !fresh || !shown) return false;
      if (hasUnseenChanges(fresh, shown, changedAt !== void 0)) {
        [shown, changedAt] = [fresh, performance.now()];
        return false;
      }
      await drainCall("POST", host, { deadline: Number(field("minutes")) * 60 });
      shell2.notify("good", `Draining ${host.name}.`);
      return true;
    }
  });
  const fetchPlan = async () => {
    try {
      [shown, failure2] = [await preview(), ""];
    } catch (error) {
      failure2 = messageOf(error);
      setTimeout(() => asking() && fetchPlan(), retryMs);
    }
    drawDialog();
  };
  void fetchPlan();
}

// src/kill.ts
var cooldownMs = 2e3;
var disabledUntil = 0;
var mayKill = () => performance.now() >= disabledUntil;
function killHost(host) {
  disabledUntil = performance.now() + cooldownMs;
  return call("POST", "/dev/kill", operatorToken(), { host });
}

// src/console/hosts.ts
function killButton(shell2, host, label) {
  if (!shell2.dev || host.external) return false;
  const kill = () => act(shell2, `Killing ${host.name}\u2026`, `Killed ${host.name}.`, killHost(host.name));
  return button("kill", label, host.state !== "unreachable" && mayKill() && kill, "danger", `Kill host ${host.name}`);
}
function progress2(drain) {
  if (drain.rooms?.length) {
    const left = Date.parse(drain.deadline ?? "") - now();
    return [
      h("p", { class: "plan" }, left > 0 ? `Deadline in ${countdown(left)}.` : "The deadline has passed."),
      plan(drain.rooms, 3)
    ];
  }
  return h("p", { class: "plan" }, drain.exits ? "Drained: it is told to exit." : "Drained: it can be stopped.");
}
function hostCard(shell2, host, drain, chosen, choose) {
  const rooms = host.rooms?.length ?? 0;
  const facts = [
    host.external ? "dedicated server" : `pid ${host.pid ?? 0}`,
    host.startedAt && `started ${age(host.startedAt)} ago`,
    host.node && `Node ${host.node}`
  ];
  const noNode = hasBuilds(shell2) && host.nodeProblem;
  const undrain = () => act(shell2, `Undraining ${host.name}\u2026`, `${host.name} takes rooms again.`, drainCall("DELETE", host));
  return h(
    "article",
    { key: host.name, class: chosen ? "host chosen" : "host", "data-host": host.name },
    h("header", {}, h("h3", {}, host.name), badge(host.state)),
    h("p", { class: "figure" }, h("strong", {}, count(rooms)), rooms === 1 ? " room" : " rooms"),
    h("p", { class: "note" }, facts.filter(Boolean).join(" \xB7 ")),
    h("p", { class: "note" }, host.games?.map((game) => game.name).join(", ")),
    !!noNode && h("p", { class: "warning" }, "Runs no TypeScript games: ", userText(noNode), "."),
    drain && progress2(drain),
    h(
      "footer",
      {},
      button(
        "choose",
        chosen ? "Show all" : "Show rooms",
        choose,
        "",
        chosen ? void 0 : `Show rooms of ${host.name}`
      ),
      host.state === "draining" ? button("drain", "Undrain", undrain, "", `Undrain ${host.name}`) : button("drain", "Drain", () => askToDrain(shell2, host), "", `Drain ${host.name}`),
      killButton(shell2, host, "Kill host")
    )
  );
}

// src/console/queues.ts
var queueType = "roomd.queue";
var keyPrefix = "queue/";
var maxQueues = 1e3;
var isQueue = ({ type, phase, key: key2 = "", createdBy }) => type === queueType && phase !== "closed" && key2.startsWith(keyPrefix) && (createdBy === "operator" || createdBy === "backend");
var nameOf = ({ key: key2 = "" }) => key2.slice(keyPrefix.length);
var problemOf = (queue) => queue.properties?.["roomd.problem"] ?? "";
function figure(queue, property) {
  const n = Number(queue.properties?.[property]);
  return Number.isSafeInteger(n) ? n : 0;
}
function matchOf(queue) {
  try {
    const { teams, team_size: size2, type } = JSON.parse(queue.properties?.declaration ?? "");
    const who = teams === 1 || size2 === 1 ? plural(teams * size2, "player") : `${count(teams)} teams of ${count(size2)}`;
    return `${who} in ${type}`;
  } catch {
    return "\u2013";
  }
}
var queueBanners = (rooms) => rooms.filter((room) => isQueue(room) && problemOf(room) !== "").map(
  (queue) => banner(
    "bad",
    h("strong", {}, "Queue ", userText(nameOf(queue))),
    " has a problem. ",
    h("a", { href: "#/queues" }, "See the queues")
  )
);
function queueRow(queue) {
  const of = (property) => figure(queue, property);
  return row(
    queue.id,
    h("a", { href: `#/rooms/${encodeURIComponent(queue.id)}` }, userText(nameOf(queue))),
    queue.phase === "running" && problemOf(queue) !== "" ? badge("failing") : badge(queue.phase),
    [count(of("players")), of("tickets") !== of("players") && `, on ${plural(of("tickets"), "ticket")}`],
    of("tickets") > 0 ? span(of("longest_wait_ms") / 1e3) : "\u2013",
    of("matched_total") > 0 ? span(of("typical_wait_ms") / 1e3) : "\u2013",
    count(of("matches_total")),
    count(of("cancelled_total")),
    matchOf(queue)
  );
}
function totals(queues) {
  const sum = (property) => queues.reduce((total, queue) => total + figure(queue, property), 0);
  const wait = (queue) => figure(queue, "longest_wait_ms");
  const [slowest] = queues.filter((queue) => figure(queue, "tickets") > 0).sort((a, b) => wait(b) - wait(a));
  return h(
    "dl",
    { class: "stats" },
    stat("waiting-count", "Players waiting", count(sum("players")), `on ${plural(sum("tickets"), "ticket")}`),
    slowest ? stat("longest-wait", "Longest wait", span(wait(slowest) / 1e3), ["in ", userText(nameOf(slowest))]) : stat("longest-wait", "Longest wait", "\u2013", "nobody is waiting"),
    stat("match-count", "Matches", count(sum("matches_total")), `from ${plural(sum("matched_total"), "ticket")}`),
    stat("cancelled-count", "Cancelled tickets", count(sum("cancelled_total")), "since the queues were made")
  );
}
var noQueues = () => empty(
  "No queues",
  "A queue gathers players into matches. Put ",
  h("code", {}, "{name: duel, type: TYPE, teams: 2, team_size: 1}"),
  " in a YAML file, and run ",
  h("code", {}, "roomd queues apply FILE"),
  "."
);
var columns = ["Queue", "State", "Players waiting", "Longest wait", "Typical wait", "Matches", "Cancelled", "Makes"];
function queuesPage(shell2) {
  const pager = new Pager(shell2);
  let queues = [];
  let more = false;
  const problems = () => queues.filter(problemOf).map((queue) => finding(queue.id, "bad", userText(nameOf(queue)), [userText(problemOf(queue))]));
  return {
    place: "queues",
    title: "Queues",
    async load() {
      const path = `/v1/rooms?type=${queueType}&pageSize=${maxQueues}`;
      const page2 = await call("GET", path, operatorToken());
      queues = (page2.rooms ?? []).filter(isQueue).sort((a, b) => nameOf(a).localeCompare(nameOf(b)));
      more = !!page2.nextPageToken;
    },
    view: () => [
      h("h1", { tabindex: -1 }, "Queues"),
      queues.length > 0 && totals(queues),
      panel(
        "queues",
        "Matchmaking",
        queues.length > 0 && h("span", { class: "note" }, "The typical wait is the median of the latest matched tickets"),
        more && banner("warn", `This page counts only the first ${count(maxQueues)} queues.`),
        queues.some(problemOf) && h("ul", { class: "plan" }, problems()),
        queues.length === 0 ? noQueues() : pager.view(queues, (shown) => table(columns, shown.map(queueRow)))
      )
    ]
  };
}

// src/console/stores.ts
var names = { nats: "NATS" };
var isOutage = ({ failing, code }) => failing || code === "sick_stream";
var storeBanner = (problem) => banner(
  isOutage(problem) ? "bad" : "warn",
  h("strong", {}, `${names[problem.store] ?? problem.store}: ${problem.code.replaceAll("_", " ")}. `),
  userText(problem.detail)
);

// src/console/webhooks.ts
var lossNewsMs = 864e5;
var lostLately = ({ status }) => !!status?.lostAt && now() - Date.parse(status.lostAt) < lossNewsMs;
function webhookBanners(hooks = []) {
  return hooks.map((hook) => {
    const name = h("strong", {}, `Webhook ${hook.name}`);
    if (lostLately(hook)) return banner("bad", name, " has lost events.");
    if (hook.state === "failing") return banner("bad", name, " is failing.");
    return hook.state === "paused" && banner("warn", name, " is paused.");
  });
}
var webhookRow = ({ name, state, type, waiting, url, status = {} }) => row(
  name,
  name,
  badge(state),
  type ? userText(type) : "all",
  waiting === void 0 ? "?" : [count(waiting), !!status.waitingSince && `, for ${age(status.waitingSince)}`],
  status.deliveredAt ? `${age(status.deliveredAt)} ago` : "\u2013",
  h("span", { class: "clipped" }, userText(url))
);
function failures({ name, status = {} }) {
  const lines = (status.failures ?? []).map(({ eventId, tries, since, error }) => [
    h("span", { class: "mono" }, eventId),
    ` has failed ${plural(tries, "time")} in ${age(since)}: `,
    userText(error)
  ]);
  if (status.problem) lines.push(["Its events cannot be read: ", userText(status.problem)]);
  return lines.length > 0 && finding(`failures ${name}`, "bad", `Events are not reaching ${name}`, lines);
}
function losses(hook) {
  const { lost, lostAt, lostDetail = "" } = hook.status ?? {};
  if (!lostAt) return false;
  const lines = [`${age(lostAt)} ago: ${lostDetail}`];
  if (lost) lines.push(`Up to ${plural(lost, "event")} expired in all`);
  return finding(`losses ${hook.name}`, lostLately(hook) ? "bad" : "plain", `${hook.name} has lost events`, lines);
}
function webhookPanel({ value: hooks = [], fault: fault2 }) {
  if (hooks.length === 0) return false;
  const findings = hooks.flatMap((hook) => [losses(hook), failures(hook)]);
  return panel(
    "webhooks",
    "Webhooks",
    h("span", { class: "note" }, "Manage them with ", h("code", {}, "roomd webhooks")),
    fault2 !== "" && banner("warn", `This is out of date: ${fault2}.`),
    findings.some(Boolean) && h("ul", { class: "plan" }, findings),
    table(["Name", "State", "Type", "Waiting", "Delivered", "URL"], hooks.map(webhookRow))
  );
}

// src/console/cluster.ts
var maxRooms = 2e4;
async function listRooms(includeClosed) {
  const rooms = [];
  let next = "";
  do {
    const path = `/v1/rooms?pageSize=1000&includeClosed=${includeClosed}&pageToken=${encodeURIComponent(next)}`;
    const page2 = await call("GET", path, operatorToken());
    rooms.push(...page2.rooms ?? []);
    next = page2.nextPageToken ?? "";
  } while (next && rooms.length < maxRooms);
  return { rooms, more: next !== "" };
}
async function listDrains(hosts) {
  const drains = /* @__PURE__ */ new Map();
  for (const host of hosts.filter(({ state }) => state === "draining")) {
    drains.set(host.name, (await drainCall("GET", host).catch(() => void 0))?.drain);
  }
  return drains;
}
var players = (room) => (room.players ?? 0) - (room.reserved?.length ?? 0);
var away = (room) => room.seats?.filter((seat) => seat.inGrace).length ?? 0;
var guests = (room) => room.seats?.filter((seat) => !seat.spectator && /^guest-[a-z2-7]{30}$/.test(seat.actor)).length ?? 0;
var properties = (room) => Object.entries(room.properties ?? {}).map((pair) => pair.join("="));
function index(rooms, hosts) {
  const hostsOf = /* @__PURE__ */ new Map();
  for (const host of hosts) {
    for (const id of host.rooms ?? []) hostsOf.set(id, [...hostsOf.get(id) ?? [], host.name]);
  }
  const listed = rooms.map((room) => {
    const hosts2 = hostsOf.get(room.id) ?? [];
    const actors = room.seats?.map((seat) => seat.actor);
    const words = [
      room.id,
      room.type,
      room.phase,
      room.key,
      room.build,
      hosts2,
      actors,
      room.reserved,
      properties(room)
    ];
    return { room, hosts: hosts2, created: Date.parse(room.createdAt), text: words.flat().join("\n").toLowerCase() };
  });
  return listed.sort((a, b) => a.created - b.created);
}
var roomRow = ({ room, hosts }) => row(
  room.id,
  roomLink(room.id),
  room.type,
  [badge(room.phase), room.gameFailed && [" ", badge("game failed", "bad")]],
  hosts.join(", ") || "\u2013",
  [
    `${players(room)} / ${room.capacity ?? 0} `,
    away(room) > 0 && badge(`${away(room)} in grace`, "warn"),
    room.reserved && badge(`${room.reserved.length} reserved`, "info")
  ],
  room.epoch ?? 0,
  age(room.createdAt),
  h("span", { class: "clipped" }, userText(properties(room).join("  ")))
);
var ClusterPage = class {
  place = "cluster";
  title = "Cluster";
  shell;
  hostPager;
  roomPager;
  hosts = [];
  warnings = [];
  drains = new BackgroundRead();
  webhooks = new BackgroundRead();
  backends = new BackgroundRead();
  rooms = [];
  more = false;
  lastMove;
  filter = { text: "", host: "", closed: false };
  constructor(shell2) {
    this.shell = shell2;
    this.hostPager = new Pager(shell2);
    this.roomPager = new Pager(shell2);
  }
  async load({ hosts, storeProblems }) {
    const [{ rooms, more }, moves] = await Promise.all([
      listRooms(this.filter.closed),
      listMoves(operatorToken()),
      this.drains.refresh(() => listDrains(hosts)),
      this.webhooks.refresh(() => listWebhooks(operatorToken())),
      this.backends.refresh(() => listBackends(operatorToken()))
    ]);
    [this.hosts, this.rooms, this.more] = [hosts, index(rooms, hosts), more];
    this.warnings = storeProblems.filter((problem) => !isOutage(problem));
    this.lastMove = moves[0];
    if (!hosts.some((host) => host.name === this.filter.host)) this.filter.host = "";
  }
  view() {
    return [
      h("h1", { tabindex: -1 }, "Cluster"),
      this.warnings.map(storeBanner),
      deployBanners(this.shell.builds.value),
      webhookBanners(this.webhooks.value),
      backendBanners(this.backends.value),
      queueBanners(this.rooms.map(({ room }) => room)),
      this.totals(),
      this.hostCards(),
      webhookPanel(this.webhooks),
      backendPanel(this.backends),
      this.roomTable()
    ];
  }
  narrow(change) {
    Object.assign(this.filter, change);
    this.roomPager.rewind();
    this.shell.draw();
  }
  totals() {
    const open2 = this.rooms.map(({ room }) => room).filter((room) => room.phase !== "closed");
    const sum = (of) => count(open2.reduce((total, room) => total + of(room), 0));
    const ready = this.hosts.filter((host) => host.state === "ready").length;
    const move = this.lastMove;
    return h(
      "dl",
      { class: "stats" },
      stat("host-count", "Hosts", count(this.hosts.length), `${count(ready)} ready`),
      stat(
        "room-count",
        "Open rooms",
        count(open2.length),
        `${sum((room) => Number(room.phase === "recovering"))} recovering`
      ),
      stat(
        "player-count",
        "Players",
        sum(players),
        `${sum(away)} in grace${open2.some(guests) ? `, ${sum(guests)} as guests` : ""}`
      ),
      move ? stat(
        "last-move",
        "Last pause",
        span(move.pause ?? 0),
        `${move.failover ? "failover" : "transfer"}, ${age(move.at)} ago`
      ) : stat("last-move", "Last pause", "\u2013", "no room has moved")
    );
  }
  hostCards() {
    const card = (host) => {
      const chosen = this.filter.host === host.name;
      const drain = host.state === "draining" ? this.drains.value?.get(host.name) : void 0;
      return hostCard(this.shell, host, drain, chosen, () => this.narrow({ host: chosen ? "" : host.name }));
    };
    return panel(
      "hosts",
      "Hosts",
      false,
      this.hosts.length === 0 ? empty("No hosts", "Rooms need somewhere to run. Start ", h("code", {}, "hostagent"), " or your own game.") : this.hostPager.view(this.hosts, (shown) => h("div", { class: "cards" }, shown.map(card)))
    );
  }
  roomTable() {
    const { text, host, closed } = this.filter;
    const matches = matcher(text);
    const found = this.rooms.filter(
      (one) => (closed || one.room.phase !== "closed") && (!host || one.hosts.includes(host)) && matches(one.text)
    );
    const onchange = () => this.narrow({ closed: !closed });
    const tools = [
      h(
        "label",
        { class: "check" },
        h("input", { id: "closed", type: "checkbox", checked: closed, onchange }),
        "Closed too"
      ),
      searchBox("search", "Search id, type, actor or property", text, (text2) => this.narrow({ text: text2 }))
    ];
    const columns2 = ["Room", "Type", "Phase", "Host", "Players", "Epoch", "Age", "Properties"];
    const none = text.trim() || host ? empty("No room matches", "Clear the search, or show the rooms of all hosts.") : empty(
      "No open rooms",
      this.shell.dev ? [h("a", { href: "../arena/" }, "Play arena"), ", or make one with "] : "Make one with ",
      h("code", {}, "roomd rooms create TYPE"),
      "."
    );
    return panel(
      "rooms",
      host ? ["Rooms on ", userText(host)] : "Rooms",
      tools,
      this.more && banner("warn", `This page counts and searches only the first ${count(this.rooms.length)} rooms.`),
      found.length === 0 ? none : this.roomPager.view(found, (shown) => table(columns2, shown.map(roomRow)))
    );
  }
};

// src/console/sight.ts
var named = (groups = []) => groups.map((group) => `group ${group}`);
function seenBy({ audience }, kind) {
  const names2 = audience ? [...audience.actors ?? [], ...named(audience.groups)] : ["everyone"];
  if (names2.length === 0) return "nobody";
  return names2.join(", ") + (kind?.position ? " in range" : "");
}
function sightOf(viewer) {
  const { groups, entity, point, radius = 0 } = viewer ?? {};
  const from = entity ?? (point && `(${point.map((n) => +n.toFixed(2)).join(", ")})`);
  const range = radius < 0 ? "any distance" : from && `${+radius.toFixed(2)} around ${from}`;
  return [...range ? [range] : [], ...named(groups)].join(", ");
}

// src/console/timeline.ts
function moveTable(moves, withRooms) {
  const longest = Math.max(...moves.map((move) => move.pause ?? 0));
  const rows = moves.map(
    (move) => row(
      `${move.roomId} ${move.epoch}`,
      [
        h("time", { datetime: move.at }, new Date(move.at).toLocaleTimeString()),
        h("span", { class: "note" }, ` ${age(move.at)} ago`)
      ],
      badge(move.failover ? "failover" : "transfer"),
      ...withRooms ? [roomLink(move.roomId), move.type] : [],
      [userText(move.from), " \u2192 ", userText(move.to)],
      move.epoch,
      [h("progress", { max: longest, value: move.pause ?? 0, "aria-hidden": "true" }), span(move.pause ?? 0)]
    )
  );
  return table(["When", "Move", ...withRooms ? ["Room", "Type"] : [], "From \u2192 to", "Epoch", "Pause"], rows);
}
function timelinePage(shell2) {
  const pager = new Pager(shell2);
  let moves = [];
  return {
    place: "timeline",
    title: "Timeline",
    async load() {
      moves = await listMoves(operatorToken());
    },
    view: () => [
      h("h1", { tabindex: -1 }, "Timeline"),
      panel(
        "moves",
        "Failovers and transfers",
        h("span", { class: "note" }, "The latest 1,000 that this router has seen since it started"),
        moves.length === 0 ? empty(
          "No room has moved",
          "A failover follows the loss of a host, and a transfer follows a drain or a deploy."
        ) : pager.view(moves, (shown) => moveTable(shown, true))
      )
    ]
  };
}

// src/console/room.ts
var maxValueLength = 2e3;
function json(value) {
  const text = JSON.stringify(value);
  const cut = text.length > maxValueLength ? `${text.slice(0, maxValueLength)}\u2026 (${count(text.length)} characters)` : text;
  return h("bdi", { class: "mono" }, cut);
}
function entityRow(entity, kinds = []) {
  const kind = kinds.find(({ name }) => name === entity.kind);
  const label = (name) => kind?.private?.includes(name) ? `${name} (private) ` : `${name} `;
  return row(
    entity.id,
    h("bdi", { class: "mono" }, entity.id),
    entity.kind,
    Object.entries(entity.fields ?? {}).map(
      ([name, value]) => h("span", { class: "field" }, h("span", { class: "note" }, label(name)), json(value))
    ),
    userText(seenBy(entity, kind))
  );
}
function stoppedBanner(room) {
  if (room.ending) {
    const { reason, detail, result } = room.ending;
    const rest = [detail && [": ", userText(detail)], ".", result !== void 0 && [" Result: ", json(result)]];
    return banner("plain", `Closed (${reason.replaceAll("_", " ")})`, rest);
  }
  return room.detail ? banner("warn", "It is not running: ", userText(room.detail)) : false;
}
var RoomPage = class {
  place = "cluster";
  title;
  shell;
  path;
  id;
  pagers;
  room;
  progress;
  stored = new BackgroundRead();
  hosts = [];
  moves = [];
  search = "";
  constructor(shell2, id) {
    this.shell = shell2;
    this.id = id;
    this.title = `Room ${id}`;
    this.path = `/v1/rooms/${encodeURIComponent(id)}`;
    this.pagers = { seats: new Pager(shell2), entities: new Pager(shell2), moves: new Pager(shell2) };
  }
  get snapshot() {
    return this.stored.value;
  }
  async load({ hosts }) {
    const token = operatorToken();
    try {
      const { room, progress: progress3 } = await call("GET", this.path, token);
      [this.room, this.progress] = [room, progress3];
    } catch (error) {
      if (!(error instanceof Refusal && ["not_found", "invalid"].includes(error.code))) throw error;
      this.room = void 0;
      return;
    }
    this.hosts = hosts.filter((host) => host.rooms?.includes(this.id));
    this.moves = await listMoves(token, this.id);
    await this.stored.refresh(
      async () => (await call("GET", `${this.path}/snapshot`, token)).snapshot
    );
  }
  view() {
    const room = this.room;
    const back = h("a", { href: "#/", class: "back" }, "\u2190 All rooms");
    if (!room) {
      const why = empty("The cluster has no room with this id", "A closed room is forgotten after the retention time.");
      return [back, h("h1", { tabindex: -1 }, "No such room"), h("section", { class: "panel" }, why)];
    }
    const moves = this.moves.length > 0 && this.pagers.moves.view(this.moves, (shown) => moveTable(shown, false));
    return [
      back,
      h(
        "div",
        { class: "title" },
        h("h1", { tabindex: -1 }, `${room.type} `, h("span", { class: "mono note" }, room.id)),
        h("span", { id: "phase" }, badge(room.phase)),
        h(
          "div",
          { class: "tools" },
          this.hosts.map((host) => killButton(this.shell, host, `Kill ${host.name}`)),
          room.gameFailed && button("retry", "Retry now", () => this.retry(), "solid"),
          button("close", "Close room", room.phase !== "closed" && (() => this.askToClose(room)), "danger")
        )
      ),
      stoppedBanner(room),
      this.totals(room),
      h("div", { class: "columns" }, this.seats(room), this.details(room)),
      this.state(),
      panel("moves", "Timeline", false, moves || empty("No moves", "This router has not seen the room change hosts."))
    ];
  }
  retry() {
    const retrying = call("POST", `${this.path}/retry`, operatorToken(), {});
    act(this.shell, `Retrying room ${this.id}\u2026`, `Room ${this.id} is being tried again.`, retrying);
  }
  askToClose({ type }) {
    const closed = () => this.room?.phase === "closed";
    const reason = h("input", { name: "detail", maxlength: 200, autocomplete: "off" });
    ask(this.shell, {
      title: [`Close the ${type} room `, h("span", { class: "mono" }, this.id), "?"],
      verb: "Close room",
      body: () => [
        closed() ? banner("plain", "This room is already closed.") : h("p", {}, "The match ends for everyone in it, and cannot be opened again."),
        h("label", {}, "Reason, which players see", reason)
      ],
      ready: () => !closed(),
      agreed: async (field) => {
        const body = { detail: field("detail") };
        const answer = await call("POST", `${this.path}/close`, operatorToken(), body);
        if (answer.alreadyClosed)
          this.shell.notify("warn", `Room ${this.id} was already closed, and keeps its ending.`);
        else this.shell.notify("good", `Closed room ${this.id}.`);
        return true;
      }
    });
  }
  totals(room) {
    const progress3 = this.progress;
    return h(
      "dl",
      { class: "stats" },
      stat("host", "Host", this.hosts.map((host) => host.name).join(", ") || "\u2013", `epoch ${room.epoch ?? 0}`),
      stat("tick", "Tick", progress3 ? count(progress3.tick ?? 0) : "\u2013", `created ${age(room.createdAt)} ago`),
      stat(
        "snapshot-age",
        "Snapshot age",
        progress3 ? span(progress3.snapshotAge ?? 0) : "\u2013",
        "an idle room writes none"
      ),
      stat(
        "protection",
        "Writes",
        progress3?.protection ? badge(progress3.protection) : "\u2013",
        `durability: ${this.snapshot?.type.durability ?? "unknown"}`
      )
    );
  }
  /** A window's end comes from the snapshot, which holds what was left of it. It runs only while the room does. */
  connectionBadge(room, seat) {
    if (!seat.inGrace) return badge(room.phase === "running" ? "connected" : "held");
    const left = this.snapshot?.seats?.find((stored) => stored.actor === seat.actor)?.graceLeft;
    if (left === void 0 || !this.snapshot?.writtenAt) return badge("in grace", "warn");
    const running = room.phase === "running" && this.progress?.protection !== "paused";
    const since = running ? now() - Date.parse(this.snapshot.writtenAt) : 0;
    return badge(`in grace, ${countdown(left * 1e3 - since)} left`, "warn");
  }
  seats(room) {
    const { seats = [], reserved = [], capacity = 0 } = room;
    const viewers = new Map(this.snapshot?.state?.viewers?.map((viewer) => [viewer.actor, viewer]));
    const sees = (cell) => viewers.size > 0 ? [cell] : [];
    const rows = [
      ...seats.map(
        (seat) => row(
          seat.actor,
          userText(seat.actor),
          seat.spectator ? "spectator" : "player",
          this.connectionBadge(room, seat),
          ...sees(userText(sightOf(viewers.get(seat.actor))))
        )
      ),
      ...reserved.map((actor) => row(`reserved ${actor}`, userText(actor), "player", badge("reserved"), ...sees("")))
    ];
    const taken = room.players ?? 0;
    const nobody = taken > 0 ? empty("Its roster is hidden", "Only the room knows who is here. roomd rooms inspect lists them.") : empty(
      "Nobody is here",
      room.phase === "closed" ? "A closed room has no seats." : "Players show as they join."
    );
    return panel(
      "seats",
      "Seats",
      h(
        "span",
        { class: "note" },
        `${taken} of ${capacity} taken`,
        reserved.length > 0 && `, ${reserved.length} by reservation`
      ),
      rows.length === 0 ? nobody : this.pagers.seats.view(
        rows,
        (shown) => table(["Actor", "Role", "Connection", ...viewers.size > 0 ? ["Sees"] : []], shown)
      )
    );
  }
  build(id) {
    const state = this.shell.builds.value?.find((build) => build.id === id)?.state;
    return [h("a", { class: "mono", href: "#/builds" }, id), " ", state && badge(state)];
  }
  details(room) {
    const type = this.snapshot?.type;
    const fact = (name, value) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
    return panel(
      "details",
      "Details",
      false,
      h(
        "dl",
        { class: "facts" },
        fact("Joining", `${room.listed ? "listed" : "unlisted"}${room.locked ? ", locked" : ""}`),
        !!room.build && fact("Build", this.build(room.build)),
        room.key !== void 0 && fact("Key", userText(room.key)),
        type && [
          fact("Guests", type.guests ? "allowed" : "only in reserved seats"),
          fact("Roster", type.hideRoster ? "hidden" : "shown"),
          fact("Snapshots", `every ${duration(type.snapshotInterval ?? 0)}`),
          fact("Grace", duration(type.grace ?? 0)),
          fact("On drain", type.onDrain),
          fact("On loss", type.onLoss),
          // Other rooms wait for their host's lease.
          !!(type.tickRate && type.onLoss === "replace" && type.failoverAfter) && fact("Fails over", `after ${duration(type.failoverAfter)} of silence`)
        ],
        Object.entries(room.properties ?? {}).map(
          ([name, value]) => fact(["Property ", h("code", {}, userText(name))], userText(value))
        )
      )
    );
  }
  state() {
    const matches = matcher(this.search);
    const all = this.snapshot?.state?.entities ?? [];
    const found = all.filter(({ id, kind }) => matches(`${id}
${kind}`.toLowerCase()));
    const search = searchBox("search", "Search id or kind", this.search, (text) => {
      this.search = text;
      this.pagers.entities.rewind();
      this.shell.draw();
    });
    return panel(
      "state",
      "Stored state",
      [this.snapshot && h("span", { class: "note" }, `as of tick ${count(this.snapshot.tick ?? 0)}`), search],
      this.stored.fault !== "" && banner("bad", `The snapshot cannot be read now: ${this.stored.fault}.`),
      found.length > 0 ? this.pagers.entities.view(
        found,
        (shown) => table(
          ["Entity", "Kind", "Fields", "Seen by"],
          shown.map((entity) => entityRow(entity, this.snapshot?.state?.schema?.kinds))
        )
      ) : this.snapshot && empty(all.length > 0 ? "No entity matches" : "No entities", "This is what a failover would resume from.")
    );
  }
};

// src/console/main.ts
var leastPollMs = 1e3;
var restFactor = 4;
var mostPollMs = 15e3;
var toastMs = 6e3;
var pingMs = 1e3;
var pingTimeoutMs = 2500;
var shell = { dev: false, builds: new BackgroundRead(), draw, notify };
var cluster = new ClusterPage(shell);
var page = cluster;
var loaded = false;
var fault = "";
var pingError = "";
var outages = [];
var signInFault = "";
var toast;
var round = 0;
var timer;
function signInForm() {
  const onsubmit = submitted((field) => {
    const token = field("token").replace(/^Bearer /, "");
    if (/^[!-~]+$/.test(token)) signIn(token);
    else signInFault = "the token holds spaces or characters that no token has";
    void poll();
  });
  const input = h("input", {
    id: "token",
    name: "token",
    type: "password",
    required: true,
    autocomplete: "off",
    autofocus: true
  });
  return h(
    "form",
    { class: "panel gate", onsubmit },
    h("h1", { tabindex: -1 }, "Sign in"),
    shell.dev ? h("p", {}, "Open the link that ", h("code", {}, "roomd console"), " prints, or paste a token.") : h("p", {}, "Make a token with ", h("code", {}, "roomd token --operator"), ". Only this tab keeps it."),
    signInFault !== "" && banner("bad", "Not signed in: ", signInFault, "."),
    h("label", {}, "Operator token", input),
    h("button", { class: "solid" }, "Sign in")
  );
}
function leave(why) {
  signOut();
  [signInFault, fault, loaded, toast] = [why, "", false, void 0];
  draw();
  find("#token", HTMLElement).focus();
}
function draw() {
  const signedIn = operatorToken() !== "";
  if (!signedIn) dismiss();
  const trouble = pingError || fault;
  const tools = signedIn && [
    trouble ? badge("offline", "bad") : loaded && badge("live", "good"),
    button("sign-out", "Sign out", () => leave(""), "quiet")
  ];
  const alerts = trouble ? banner("bad", `Cannot refresh: ${trouble}. Trying again${loaded ? "; what shows is out of date" : ""}.`) : false;
  const content = loaded ? page.view() : !trouble && h("p", { class: "empty" }, "Loading\u2026");
  const main = find("main", HTMLElement);
  main.classList.toggle("stale", signedIn && trouble !== "");
  render(
    find("#masthead", HTMLElement),
    masthead(page.place, { dev: shell.dev, deployed: signedIn && hasBuilds(shell) }, tools)
  );
  render(find("#alerts", HTMLElement), signedIn && [alerts, outages.map(storeBanner)]);
  render(main, signedIn ? content : signInForm());
  render(find("#toast", HTMLElement), toast && Date.now() < toast.until && banner(toast.tone, toast.text));
  drawDialog();
}
function notify(tone, text) {
  toast = { tone, text, until: tone === "info" ? Infinity : Date.now() + toastMs };
  void poll();
}
async function load(shown) {
  const fleet = await listHosts(operatorToken());
  outages = fleet.storeProblems.filter(isOutage);
  await Promise.all([shown.load(fleet), shell.builds.refresh(() => listBuilds(operatorToken()))]);
}
async function poll() {
  const mine = ++round;
  clearTimeout(timer);
  draw();
  if (!operatorToken() || document.hidden && loaded) return;
  const started = performance.now();
  const failure2 = await load(page).then(
    () => void 0,
    (error) => error
  );
  if (mine !== round || !operatorToken()) return;
  if (deniesToken(failure2)) return leave(messageOf(failure2));
  const first = !loaded && !failure2;
  fault = failure2 ? messageOf(failure2) : "";
  loaded ||= first;
  draw();
  if (first) find("h1", HTMLElement).focus({ preventScroll: true });
  const restMs = failure2 || pingError ? 0 : restFactor * (performance.now() - started);
  timer = setTimeout(poll, Math.min(mostPollMs, Math.max(leastPollMs, restMs)));
}
async function ping() {
  if (!document.hidden || !loaded) {
    try {
      const signal = AbortSignal.timeout(pingTimeoutMs);
      shell.dev = (await call("GET", "/console/mode.json", "", void 0, signal)).dev;
      if (pingError) void poll();
      pingError = "";
    } catch (error) {
      pingError = messageOf(error);
    }
  }
  setTimeout(ping, pingMs);
}
function pageAt(hash) {
  const room = /^#\/rooms\/(.+)/.exec(hash)?.[1];
  if (room) return new RoomPage(shell, room);
  if (hash === "#/queues") return queuesPage(shell);
  if (hash === "#/builds") return buildsPage(shell);
  return hash === "#/timeline" ? timelinePage(shell) : cluster;
}
async function navigate() {
  dismiss();
  await redeemLink().catch((error) => {
    signInFault = messageOf(error);
  });
  page = pageAt(location.hash);
  document.title = `${page.title} \xB7 roomd`;
  loaded = false;
  await poll();
}
await ping();
addEventListener("pagehide", dismiss);
addEventListener("hashchange", navigate);
addEventListener("storage", poll);
document.addEventListener("visibilitychange", poll);
setInterval(() => document.hidden || draw(), 500);
await navigate();
