"use strict";

const tip = document.getElementById("tip");
const collator = new Intl.Collator("en", { numeric: true });
const PNG_SCALE = 3;

function showTip(event) {
  const text = event.target.dataset?.tip;
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  const page = document.documentElement;
  tip.style.left = `${Math.min(event.clientX + 12, page.clientWidth - tip.offsetWidth)}px`;
  tip.style.top = `${Math.min(event.clientY + 12, page.clientHeight - tip.offsetHeight)}px`;
}

function compareCells(one, other) {
  if ("number" in one.dataset && "number" in other.dataset) {
    return one.dataset.number - other.dataset.number;
  }
  return collator.compare(one.textContent, other.textContent);
}

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  const body = heading.closest("table").tBodies[0];
  const cell = (row) => row.cells[heading.cellIndex];
  body.append(...[...body.rows].sort((one, other) => sign * compareCells(cell(one), cell(other))));
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
}

async function asPng(address) {
  const image = Object.assign(new Image(), { src: address });
  await image.decode();
  const size = { width: PNG_SCALE * image.width, height: PNG_SCALE * image.height };
  const canvas = Object.assign(document.createElement("canvas"), size);
  canvas.getContext("2d").drawImage(image, 0, 0, size.width, size.height);
  return canvas.toDataURL();
}

async function save(svg, format) {
  const text = new XMLSerializer().serializeToString(svg);
  const address = `data:image/svg+xml,${encodeURIComponent(text)}`;
  const link = document.createElement("a");
  link.href = format === "png" ? await asPng(address) : address;
  link.download = `${svg.ariaLabel}.${format}`;
  link.click();
}

function addSaveButtons(figure) {
  const buttons = Object.assign(document.createElement("div"), { className: "save" });
  for (const format of ["svg", "png"]) {
    const button = buttons.appendChild(document.createElement("button"));
    button.textContent = `Save ${format.toUpperCase()}`;
    button.addEventListener("click", () => save(figure.querySelector("svg"), format));
  }
  figure.append(buttons);
}

document.addEventListener("pointerover", showTip);
document.querySelectorAll("figure").forEach(addSaveButtons);
for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
