const tip = document.getElementById("tip");
const PNG_SCALE = 3;
const REACH = 14; // pixels around a dot, so that a finger can hit it
const ARROWS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
let currentDot;

function showTip(dot) {
  currentDot?.classList.remove("current");
  currentDot = dot;
  tip.hidden = !dot;
  if (!dot) return;
  dot.classList.add("current");
  tip.textContent = dot.dataset.tip;
  const { right, bottom } = dot.getBoundingClientRect();
  const room = document.documentElement.clientWidth - tip.offsetWidth;
  tip.style.left = `${scrollX + Math.min(right + 6, room)}px`;
  tip.style.top = `${scrollY + bottom + 6}px`;
}

function dotsOf(svg) {
  return [...svg.querySelectorAll("[data-tip]")];
}

/** The nearest dot within reach. A lead wins over its neighbours, which would crowd it out. */
function dotNear(svg, event) {
  const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  const distance = (dot) => Math.hypot(dot.cx.baseVal.value - point.x, dot.cy.baseVal.value - point.y);
  const near = dotsOf(svg).filter((dot) => distance(dot) <= REACH);
  near.sort((one, other) => distance(one) - distance(other));
  return near.find((dot) => dot.dataset.link) ?? near[0];
}

function follow(dot) {
  if (dot?.dataset.link) location.assign(dot.dataset.link);
}

/** Leads come first, and then the other dots from the top down. */
function keyboardOrder(svg) {
  const hasLink = (dot) => "link" in dot.dataset;
  return dotsOf(svg).sort((a, b) => hasLink(b) - hasLink(a) || a.cy.baseVal.value - b.cy.baseVal.value);
}

function pressKey(svg, event) {
  if (event.key === "Enter") follow(currentDot);
  if (event.key === "Escape") showTip();
  if (!(event.key in ARROWS)) return;
  event.preventDefault();
  const dots = keyboardOrder(svg);
  showTip(dots.at((dots.indexOf(currentDot) + ARROWS[event.key]) % dots.length));
}

async function asPng(address) {
  const image = Object.assign(new Image(), { src: address });
  await image.decode();
  const canvas = element("canvas", { width: PNG_SCALE * image.width, height: PNG_SCALE * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL();
}

async function save(svg, format) {
  const address = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
  download(format === "png" ? await asPng(address) : address, `${svg.ariaLabel}.${format}`);
}

function enhanceFigure(figure) {
  const svg = figure.querySelector("svg");
  const saver = (format) => button(`Save ${format.toUpperCase()}`, () => save(svg, format));
  figure.append(toolbar(saver("svg"), saver("png")));
  if (!dotsOf(svg).length) return;
  svg.tabIndex = 0;
  svg.addEventListener("pointermove", (event) => showTip(dotNear(svg, event)));
  svg.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && showTip());
  svg.addEventListener("focus", () => svg.matches(":focus-visible") && showTip(keyboardOrder(svg)[0]));
  svg.addEventListener("blur", () => showTip());
  svg.addEventListener("keydown", (event) => pressKey(svg, event));
  svg.addEventListener("click", (event) => {
    showTip(dotNear(svg, event));
    if (currentDot?.dataset.link) event.preventDefault(); // tells later listeners that it is taken
    follow(currentDot);
  });
}

document.querySelectorAll("figure").forEach(enhanceFigure);
