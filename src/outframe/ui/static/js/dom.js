// Small helpers for building the page. Text always goes in as text, never as markup.

const SVG = "http://www.w3.org/2000/svg";

export const find = (selector, within = document) => within.querySelector(selector);
export const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];

export function make(tag, properties = {}, style = {}) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  return element;
}

/** Leaves equal text alone, or it would be read out again and lose its selection. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** A link without an address is shown as disabled. */
export function setAddress(link, address) {
  if (address) link.href = address;
  else link.removeAttribute("href");
}

/** For a field that is applied on leaving it: what the user is still typing stays. */
export function setUnlessTyping(input, value) {
  if (input !== document.activeElement) input.value = value;
}

export function icon(name) {
  const picture = document.createElementNS(SVG, "svg");
  const use = picture.appendChild(document.createElementNS(SVG, "use"));
  use.setAttribute("href", `/static/icons.svg#${name}`);
  return picture;
}

export function drawIcons(within) {
  for (const holder of findAll("[data-icon]", within)) holder.prepend(icon(holder.dataset.icon));
}

/** Give `list` a row for each entry. Rows are kept by id, so that they keep the focus. */
export function showRows(list, template, entries, fill) {
  const rows = new Map([...list.children].map((row) => [row.dataset.id, row]));
  const ids = new Set(entries.map((entry) => String(entry.id)));
  for (const [id, row] of rows) if (!ids.has(id)) row.remove();
  entries.forEach((entry, index) => {
    const row = rows.get(String(entry.id)) ?? newRow(template, entry.id);
    if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
    fill(row, entry);
  });
}

function newRow(template, id) {
  const row = document.importNode(find(template).content.firstElementChild, true);
  row.dataset.id = id;
  drawIcons(row);
  return row;
}

/** Follow the pointer from its going down on `element` until it is let go. */
export function drag(element, down, move, release) {
  element.setPointerCapture(down.pointerId);
  element.addEventListener("pointermove", move);
  const end = () => {
    element.removeEventListener("pointermove", move);
    release?.();
  };
  element.addEventListener("lostpointercapture", end, { once: true });
  move(down);
}

export const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
