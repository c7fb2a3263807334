import { Client } from "@roomd/client";
import type game from "./game.ts";

const $ = (id: string) => document.getElementById(id) as HTMLElement;
const say = (text: unknown) => $("note").replaceChildren(text instanceof Error ? text.message : String(text));
window.onerror = say;
const client = Client.guest<typeof game>(location.origin, { storage: sessionStorage });
const code = new URLSearchParams(location.search).get("code");
const invited = code && (await client.joinParty(code).catch(say));
const party = invited || (await client.resumeParty()) || (await client.createParty());
party.on("failed", say);
party.on("queued", () => say(""));
party.on("match", (match) => match.on("ended", ({ ending, error }) => say(ending?.result ?? error)));
$("code").textContent = `${party.session.actor}, your party's code is ${party.code}`;
$("queue").onclick = () => party.queue("squads").catch(say);
$("cancel").onclick = () => party.cancel().catch(say);
$("tap").onclick = () => party.match?.command("tap");

setInterval(() => {
  const { members, leader, problem, session, ticket, match } = party;
  const players = [...(match?.view.entities.values() ?? [])];
  const scores = players.map(({ id, fields: p }) => `Team ${p.team + 1}, ${id}: ${p.absent ? "absent" : p.taps}`);
  const status = ticket ? `Waiting for ${Math.floor(ticket.waitedMs() / 1000)} s` : (session.error?.message ?? problem);
  $("state").textContent = [`Members: ${members.join(", ")}`, status, ...scores.sort()].join("\n");
  $("join").hidden = members.length > 1 || Boolean(ticket ?? match);
  $("queue").hidden = leader !== session.actor || Boolean(ticket ?? match);
  $("cancel").hidden = !ticket;
  $("tap").hidden = players.length < 4;
}, 100);
