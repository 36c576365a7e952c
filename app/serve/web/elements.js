// Names come from drivers and from other nodes, so they only ever become text nodes.

const MAX_LISTED = 30;
const TONES = {
  available: "good", held: "good", error: "error", offline: "error", overdrawn: "error",
};

export const $ = (selector) => document.querySelector(selector);
export const known = (value) => value !== null && value !== undefined;
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const gibibytes = (bytes) => (bytes / 2 ** 30).toFixed(1);
export const percent = (ratio) => `${Math.round(ratio * 100)}%`;
export const celsius = (degrees) => `${Math.round(degrees)} °C`;
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
export const leaseTitle = (lease) => lease.label ?? lease.command ?? lease.id;

/** Joins a number and its unit with a non-breaking space. */
const withUnit = (number, unit) => `${number}\u00a0${unit}`;

export function size(bytes) {
  if (bytes < 2 ** 30) return withUnit(Math.round(bytes / 2 ** 20), "MiB");
  return withUnit(gibibytes(bytes), "GiB");
}

export function duration(seconds) {
  if (seconds < 120) return withUnit(Math.round(seconds), "s");
  if (seconds < 7200) return withUnit(Math.floor(seconds / 60), "min");
  return withUnit(Math.floor(seconds / 3600), "h");
}

/** Makes "tag.class.class". Children that are empty or false are left out. */
export function make(description, ...children) {
  const [tag, ...classes] = description.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** Text between backticks is shown as code. */
export function drawHint(hint) {
  const parts = hint.split("`").map((part, index) => (index % 2 === 1 ? make("code", part) : part));
  return make("span.muted", " · ", parts);
}

export function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function badge(state) {
  return make(`span.badge.${TONES[state] ?? "warning"}`, state ?? "unknown");
}

export function someOf(items, draw) {
  const rest = items.length - MAX_LISTED;
  const note = rest > 0 && make("li.muted", `and ${rest} more`);
  return [...items.slice(0, MAX_LISTED).map(draw), note];
}
