import { drawNodes } from "./cards.js";
import {
  $, badge, counted, dotted, drawHint, duration, known, leaseTitle, make, size, someOf,
} from "./elements.js";

const REQUEST_MILLISECONDS = 10000;
const MAX_NOTICES = 5;

// Leases and notices

function drawLease(lease, { cards, nodes }) {
  const node = nodes.length > 1 ? `${lease.node}/` : "";
  const parts = lease.devices.map((part) => {
    const card = cards.find((each) => each.node === lease.node && each.id === part.id);
    const share = part.exclusive ? "all" : size(part.promised_bytes);
    const excess = part.overdrawn ? `, uses ${size(part.used_bytes)}` : "";
    return `${share} of ${node}${card?.handle ?? part.id}${excess}`;
  });
  const state = lease.devices.some((part) => part.overdrawn) ? "overdrawn" : lease.state;
  const place = lease.place ? ` #${lease.place}` : "";
  const age = known(lease.age_seconds) && duration(lease.age_seconds);
  return make(
    "li",
    make("div.ends", make("strong", leaseTitle(lease)), badge(state && state + place)),
    make("p.muted", dotted(lease.user, lease.job && `job ${lease.job}`, parts.join(", ") || lease.need, age)),
  );
}

function showNotices(notices) {
  const draw = ({ level, message, hint }) =>
    make(`p.notice.${level}`, message, hint && drawHint(hint));
  const rest = notices.length - MAX_NOTICES;
  const more = rest > 0 ? [{ level: "info", message: `and ${rest} more` }] : [];
  $("#notices").replaceChildren(...[...notices.slice(0, MAX_NOTICES), ...more].map(draw));
}

function showHealth(word, tone) {
  $("#health").className = `badge ${tone}`;
  if ($("#health").textContent !== word) $("#health").textContent = word;
}

function show(view, filter) {
  document.title = `${view.name} · berth`;
  $("#summary").textContent = dotted(
    counted(view.nodes.length, "node"),
    counted(view.device_count, "device"),
    `plots span ${duration(view.history_seconds)}`,
  );
  showHealth(view.healthy ? "live" : "stale", view.healthy ? "good" : "error");
  const resting = { level: "info", message: "Readings are paused so that an idle GPU can go to sleep." };
  // Skip diagnostics that already appear beside a node's name or on a device's card.
  const isShownBelow = ({ source, message }) =>
    (source === "health" && view.cards.length === view.device_count) ||
    view.nodes.some((node) => node.status_reason && message.endsWith(node.status_reason));
  showNotices([
    ...(view.resting.length > 0 ? [resting] : []),
    ...view.diagnostics.filter((each) => each.level !== "info" && !isShownBelow(each)),
  ]);
  // Redrawing would clear the selection while the user is copying a name.
  const { isCollapsed, anchorNode } = getSelection();
  if (isCollapsed || !$("#nodes").contains(anchorNode)) drawNodes(view, filter);
  $("#leases").replaceChildren(
    view.leases.length > 0
      ? make("ul", someOf(view.leases, (lease) => drawLease(lease, view)))
      : make("p.muted", "No job holds a device or is waiting for one."),
  );
}

// The answer to a need

function drawAnswer(answer, cards) {
  if (answer.error) {
    return [make("p.error", answer.error.message), make("p.muted", answer.error.hint)];
  }
  const title = ({ node, id, name }) => {
    const card = cards.find((each) => each.node === node && each.id === id);
    return dotted(`${node}/${card?.handle ?? id}`, card?.name ?? name);
  };
  const pins = Object.entries(answer.environment).map(([name, value]) => `${name}=${value}`);
  const drawRejection = (each) =>
    make("li", make("p.name", title(each)), each.reasons.map((reason) => make("p.muted", reason)));
  return [
    ...answer.devices.map((device) => make("strong.good", title(device))),
    make(answer.target ? "p" : "p.error", answer.reason),
    pins.length > 0 && make("code", pins.join(" ")),
    ...answer.hints.map((hint) => make("p.warning", hint)),
    answer.rejected.length > 0 && make("h3", "Rejected"),
    answer.rejected.length > 0 && make("ul", someOf(answer.rejected, drawRejection)),
  ].filter(Boolean);
}

// Talking to the server

let latest = null;
let timer = 0;
let round = 0;

function ask(path, parameters) {
  const token = sessionStorage.getItem("token");
  return fetch(`${path}?${new URLSearchParams(parameters)}`, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(REQUEST_MILLISECONDS),
  });
}

function setSignedIn(signedIn) {
  $("#sign-in").hidden = signedIn;
  $("main").hidden = $("#filter").hidden = !signedIn;
}

function askForToken() {
  const wasWrong = sessionStorage.getItem("token") !== null;
  sessionStorage.removeItem("token");
  setSignedIn(false);
  showHealth("locked", "warning");
  showNotices([]);
  $("#sign-in-note").textContent = wasWrong ? "That token is wrong." : "The token is stored only in this tab.";
  $("#token").focus();
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++round;
  const filter = $("#filter").value.trim();
  try {
    const reply = await ask("dashboard.json", { filter });
    const view = await reply.json();
    if (mine !== round) return;
    if (reply.status === 401) return askForToken();
    if (view.error) throw new Error(view.error.message);
    latest = view;
    setSignedIn(true);
    $("main").classList.remove("outdated");
    show(view, filter);
  } catch (error) {
    if (mine !== round) return;
    $("main").classList.add("outdated");
    showHealth("offline", "error");
    showNotices([{ level: "error", message: "The server does not answer.", hint: error.message }]);
  }
  const pause = Math.min(Math.max(latest?.interval_seconds ?? 2, 0.5), 10);
  if (!document.hidden) timer = setTimeout(refresh, pause * 1000);
}

$("#need").addEventListener("submit", async (event) => {
  event.preventDefault();
  const need = [...new FormData(event.target)].filter(([, value]) => value.trim() !== "");
  const answer = await ask("v1/resolve", need)
    .then((reply) => reply.json())
    .catch((error) => ({ error }));
  $("#answer").replaceChildren(...drawAnswer(answer, latest.cards));
});

$("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  // A token has only printable ASCII characters, and fetch() rejects some of the others.
  sessionStorage.setItem("token", $("#token").value.trim().replace(/[^!-~]/g, " "));
  $("#token").value = "";
  refresh();
});

$("#filter").addEventListener("input", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
