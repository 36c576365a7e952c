// A card for each device, under its node.
import {
  $, badge, celsius, dotted, drawHint, duration, gibibytes, known, leaseTitle, make, percent, shape,
  size, someOf,
} from "./elements.js";

function memoryBar({ memory, total_bytes: total }) {
  if (!memory) {
    const subject = known(total) ? `${gibibytes(total)} GiB of memory; usage` : "Memory size";
    return make("p.muted", `${subject} is unknown`);
  }
  const bar = make("div.bar");
  const legend = make("div.row.muted");
  for (const part of ["used", "leased", "free"]) {
    const bytes = memory[`${part}_bytes`];
    bar.appendChild(make(`span.${part}`)).style.width = `${(100 * bytes) / total}%`;
    legend.append(make("span", make(`span.dot.${part}`), `${gibibytes(bytes)} ${part}`));
  }
  const whole = make("span", `${gibibytes(total)} GiB`);
  return make("div.memory", make("div.ends.muted", make("span", "Memory"), whole), bar, legend);
}

/** Runs of [x, y] in a box of 100 by 100. An unknown reading leaves a gap. */
function runsOf(ages, values, top, span) {
  const runs = [[]];
  values.forEach((value, index) => {
    const x = 100 - (100 * (ages[index] - ages.at(-1))) / span;
    if (known(value)) runs.at(-1).push([x, 98 - 96 * Math.min(Math.max(value / top, 0), 1)]);
    else runs.push([]);
  });
  return runs.filter((run) => run.length > 0);
}

function plot(card, span, { title, kind, key, top, format }) {
  const values = card.history[key];
  if (!values.some(known)) return null;
  const shapes = runsOf(card.history.age_seconds, values, top, span).flatMap((run) => [
    shape("polygon", { points: [[run[0][0], 100], ...run, [run.at(-1)[0], 100]].join(" ") }),
    shape("polyline", { points: [run[0], ...run].join(" ") }),
  ]);
  const meaning = shape("title", {}, `${title} over ${duration(span)}, from 0 to ${format(top)}`);
  const box = { viewBox: "0 0 100 100", preserveAspectRatio: "none", class: kind, role: "img" };
  const now = make("strong", known(card[key]) ? format(card[key]) : "?");
  const caption = make("figcaption.ends", make("span.muted", title), now);
  return make("figure", caption, shape("svg", box, meaning, ...shapes));
}

function leaseOf(process, card, leases) {
  if (!process.lease) {
    if (process.leased !== false) return make("span", "lease unknown");
    // Nobody expects a desktop to take a lease.
    return make(process.compute ? "span.warning" : "span", "no lease");
  }
  const lease = leases.find((each) => each.id === process.lease);
  const isOverdrawn = lease?.devices.some((part) => part.id === card.id && part.overdrawn);
  const title = `lease ${lease ? leaseTitle(lease) : process.lease}`;
  const words = dotted(title, lease?.job && `job ${lease.job}`, isOverdrawn && "overdrawn");
  return make(isOverdrawn ? "span.error" : "span", words);
}

function drawProcess(process, card, leases) {
  const used = known(process.used_bytes) ? size(process.used_bytes) : "";
  // An account that is not in /etc/passwd has only a number here, and "alice (61001)" in a lease.
  const named = leases.find((each) => each.user?.endsWith(`(${process.user})`));
  const user = make("strong", named?.user ?? process.user ?? "unknown user");
  const name = make("span", user, ` · ${process.name ?? "process"} (${process.pid})`);
  return make("li", make("div.ends", name, make("span", used)), leaseOf(process, card, leases));
}

/** The card's processes, followed by its leases that have no visible process. */
function drawUsers(card, allLeases) {
  const leases = allLeases.filter((each) => each.node === card.node);
  const processes = card.processes ?? [];
  const unseen = leases.filter((lease) => !processes.some((each) => each.lease === lease.id));
  const holders = unseen.flatMap((lease) =>
    lease.devices.filter((part) => part.id === card.id).map((part) => ({ lease, part })));
  const drawHolder = ({ lease, part }) => {
    const share = part.exclusive ? "all" : size(part.promised_bytes);
    const ends = make("div.ends", make("strong", lease.user), make("span", `${share} leased`));
    return make("li", ends, `lease ${leaseTitle(lease)}`);
  };
  if (processes.length + holders.length === 0) return null;
  const rows = someOf(processes, (each) => drawProcess(each, card, leases));
  return make("ul.muted.processes", rows, someOf(holders, drawHolder));
}

/** The card's faults, and the reason for its status unless a fault already gives it. */
function drawTroubles({ faults, status_reason: reason }) {
  const isFault = faults.some((each) => each.message === reason);
  const draw = ({ level, message, hint }) =>
    make(`li.${level}`, message, level !== "info" && drawHint(hint));
  return [
    reason && !isFault && make("p.muted.warning", reason),
    faults.length > 0 && make("ul.muted.faults", someOf(faults, draw)),
  ];
}

function drawIdle({ idle_bytes: bytes, idle_seconds: seconds }) {
  if (!known(seconds)) return null;
  return make("p.idle.warning", `${size(bytes)} held at no load for ${duration(seconds)}`);
}

function drawCard(card, view) {
  const plots = [
    { title: "Load", kind: "load", key: "utilization_ratio", top: 1, format: percent },
    { title: "Temperature", kind: "heat", key: "temperature_c", top: 100, format: celsius },
  ].map((each) => plot(card, view.history_seconds, each));
  const power = known(card.power_w) && `${Math.round(card.power_w)} W`;
  const details = make("p.muted", dotted(card.name, power, card.runtimes.join(", ")));
  return make(
    "article.panel.card",
    make("div", make("div.ends", make("h3", card.handle), badge(card.status)), details),
    drawTroubles(card),
    card.throttling && make("p.muted.warning", "Throttling"),
    memoryBar(card),
    drawIdle(card),
    plots.some(Boolean) && make("div.plots", plots),
    drawUsers(card, view.leases),
  );
}

/** Counts the node's cards that need attention, because a phone shows only two cards at a time. */
function drawCounts(cards, leases) {
  const hasFault = (level) => (card) => card.faults[0]?.level === level;
  const isOverdrawn = (card) =>
    leases.some(({ node, devices }) =>
      node === card.node && devices.some((part) => part.id === card.id && part.overdrawn));
  const kinds = [
    ["failed", "error", hasFault("error")],
    ["to check", "warning", hasFault("warning")],
    ["overdrawn", "error", isOverdrawn],
    ["idle", "warning", (card) => known(card.idle_seconds)],
  ];
  return kinds.map(([words, tone, test]) => {
    const count = cards.filter(test).length;
    return count > 0 && make(`span.badge.${tone}`, `${count} ${words}`);
  });
}

export function drawNodes(view, filter) {
  const cards = new Map(view.nodes.map((node) => [node.name, []]));
  for (const card of view.cards) cards.get(card.node)?.push(card);
  const isCut = view.match_count > view.cards.length;
  const matches = (node) => node.name.toLowerCase().includes(filter.toLowerCase());
  const isShown = (node) =>
    cards.get(node.name).length > 0 || (matches(node) && (!isCut || node.status !== "available"));
  const sections = view.nodes.filter(isShown).map((node) =>
    make(
      "section.node",
      make(
        "div.row",
        make("h2", node.name),
        node.status !== "available" && badge(node.status),
        drawCounts(cards.get(node.name), view.leases),
        make("span.muted", dotted(node.url, node.status_reason)),
      ),
      make("div.cards", cards.get(node.name).map((card) => drawCard(card, view))),
    ),
  );
  if (isCut) {
    const shown = `The first ${view.cards.length} of ${view.match_count} devices are shown.`;
    sections.unshift(make("p.muted", `${shown} Use the filter to find the others.`));
  }
  $("#nodes").replaceChildren(...(sections.length > 0 ? sections : ["No node or device matches."]));
}
