const BOX = { left: 56, right: 24, top: 14, height: 220, bottom: 46 };
const COLOURS = { plain: "#0072b2", credible: "#e69f00", found: "#d55e00", gene: "#009e73", ink: "#222222" };
const LANE_HEIGHT = 23;
const MOST_LANES = 8;
const MOST_TIPS = 300;
const MOST_LISTED = 200;
const SMALLEST_P = 1e-300;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function stroke(d, colour, size, attributes) {
  return shape("path", { d, fill: "none", stroke: colour, "stroke-width": size, ...attributes });
}

function rounded(text) {
  const number = Number(text);
  if (Number.isNaN(number)) return text;
  if (number === SMALLEST_P) return `<${text}`;
  const short = Number(number.toPrecision(3));
  return number && Math.abs(number) < 1e-4 ? short.toExponential() : String(short);
}

function describe(variant) {
  const where = `${variant.ID} at ${variant.chromosome.name}:${thousands(variant.position)}`;
  if (variant.ERRCODE !== ".") return `${where} was not tested (${variant.ERRCODE})`;
  const set = variant.SIGNAL === "." ? "" : `, in the credible set of ${variant.SIGNAL}`;
  return `${where} has P ${+variant.P > SMALLEST_P ? "= " : ""}${rounded(variant.P)}${set}`;
}

function roundTicks(start, end, most) {
  const power = 10 ** Math.floor(Math.log10((end - start) / most));
  const step = power * [1, 2, 5, 10].find((multiple) => (end - start) / (multiple * power) <= most);
  const first = Math.ceil(start / step);
  return Array.from({ length: Math.floor(end / step) - first + 1 }, (_, index) => (first + index) * step);
}

/** Every gene gets a bar. Those whose name has no room share a last lane. */
function geneShapes(genes, view, x) {
  const lanes = Array.from({ length: MOST_LANES }, () => []);
  const shapes = [];
  let depth = 0;
  for (const gene of [...genes].sort((one, other) => (other === view.gene) - (one === view.gene))) {
    const [left, right] = [x(Math.max(gene.start, view.start)), x(Math.min(gene.end, view.end))];
    const name = gene.NAME.length > 20 ? `${gene.NAME.slice(0, 19)}…` : gene.NAME;
    const reach = 3.6 * name.length + 9;
    const centre = Math.min(Math.max((left + right) / 2, BOX.left + reach), x(view.end) - reach);
    const span = [Math.min(left, centre - reach), Math.max(right, centre + reach)];
    const free = lanes.findIndex((lane) => lane.every(([from, to]) => span[1] < from || to < span[0]));
    const below = LANE_HEIGHT * ((free < 0 ? MOST_LANES : free) + 1);
    const y = BOX.top + BOX.height + below;
    const colour = gene === view.gene ? COLOURS.found : COLOURS.gene;
    shapes.push(stroke(`M${left} ${y}h${Math.max(right - left, 1)}`, colour, 5));
    if (free >= 0) shapes.push(shape("text", { x: centre, y: y - 5 }, name));
    lanes[free]?.push(span);
    depth = Math.max(depth, below + 8);
  }
  return { shapes, depth };
}

function axisShapes(view, highest, x, y, bottom) {
  const [unit, name] = view.end >= 1e6 ? [1e6, "Mb"] : [1e3, "kb"];
  const label = (number) => String(Number(number.toPrecision(10)));
  const columns = roundTicks(view.start, view.end, Math.min((x(view.end) - BOX.left) / 70, 10));
  const rows = roundTicks(0, highest, 6);
  const path = `M${BOX.left} ${BOX.top}V${bottom}H${x(view.end)}`
    + columns.map((place) => `M${x(place)} ${bottom}v4`).join("")
    + rows.map((place) => `M${BOX.left} ${y(place)}h-4`).join("");
  return [
    stroke(path, COLOURS.ink, 1),
    ...columns.map((place) => shape("text", { x: x(place), y: bottom + 18 }, label(place / unit))),
    ...rows.map((place) => shape("text", { x: BOX.left - 7, y: y(place) + 4, "text-anchor": "end" }, label(place))),
    shape("text", { x: x((view.start + view.end) / 2), y: bottom + 38 }, `Chromosome ${view.chromosome.name}, ${name}`),
    shape("text", { x: -y(highest / 2), y: 14, transform: "rotate(-90)" }, "−log₁₀ P"),
  ];
}

/** The first variants get tips, and are drawn last. */
function dotShapes(variants, view, x, y) {
  const colourOf = (variant) => (
    variant === view.variant ? COLOURS.found : variant.SIGNAL === "." ? COLOURS.plain : COLOURS.credible
  );
  const point = (variant) => `M${Math.round(x(variant.position))} ${Math.round(y(variant.height))}v0`;
  const crowd = [COLOURS.plain, COLOURS.credible].map((colour) => {
    const points = variants.slice(MOST_TIPS).filter((variant) => colourOf(variant) === colour).map(point);
    return stroke([...new Set(points)].join(""), colour, 4, { "stroke-linecap": "round" });
  });
  const tipped = variants.slice(0, MOST_TIPS).reverse().map((variant) => shape("circle", {
    cx: x(variant.position),
    cy: y(variant.height),
    r: variant === view.variant ? 5.5 : 3,
    fill: colourOf(variant),
    "data-tip": describe(variant),
  }));
  return [...crowd, ...tipped];
}

function zoomFigure(view, variants, genes, threshold, width) {
  const tested = variants.filter((variant) => !Number.isNaN(variant.height));
  const line = -Math.log10(threshold);
  const highest = 1.05 * tested.reduce((most, variant) => Math.max(most, variant.height), Math.max(line, 1));
  const x = (position) => BOX.left + (width - BOX.left - BOX.right) * (position - view.start) / (view.end - view.start);
  const y = (height) => BOX.top + BOX.height * (1 - height / highest);
  const track = geneShapes(genes, view, x);
  const bottom = BOX.top + BOX.height + track.depth + 6;
  const height = bottom + BOX.bottom;
  const attributes = {
    width,
    height,
    viewBox: `0 0 ${width} ${height}`,
    role: "img",
    "aria-label": `Chromosome ${view.chromosome.name} from ${view.start} to ${view.end}`,
    "font-family": "Helvetica,Arial,sans-serif",
    "font-size": 12,
    "text-anchor": "middle",
  };
  return element("figure", {}, shape(
    "svg",
    attributes,
    shape("rect", { width, height, fill: "white" }),
    stroke(`M${BOX.left} ${y(line)}H${x(view.end)}`, "#777777", 1, { "stroke-dasharray": "5 4" }),
    shape("g", {}, ...track.shapes),
    ...axisShapes(view, highest, x, y, bottom),
    ...dotShapes(tested, view, x, y),
  ));
}

function zoomTable(view, variants) {
  const columns = ["ID", "#CHROM", "POS", "A1", "BETA", "P", "PIP", "SIGNAL", "ERRCODE"];
  const formats = { POS: thousands, BETA: rounded, P: rounded, PIP: rounded };
  const table = element("table", { id: "region", className: "sortable" });
  table.dataset.line = `${columns.join("\t")}\n`;
  const headings = columns.map((name) => element("th", { className: name in formats ? "number" : "" }, name));
  table.createTHead().append(element("tr", {}, ...headings));
  table.createTBody().append(...variants.slice(0, MOST_LISTED).map((variant) => {
    const values = { ...variant, "#CHROM": view.chromosome.name, POS: variant.position };
    const row = element("tr", { className: variant === view.variant ? "found" : "" });
    row.dataset.line = `${columns.map((name) => values[name]).join("\t")}\n`;
    for (const name of columns) {
      const cell = row.appendChild(element("td", {}, (formats[name] ?? String)(values[name])));
      if (name in formats && values[name] !== "NA") cell.dataset.number = values[name];
    }
    return row;
  }));
  return table;
}

/** Buttons that ask for a wider, narrower or neighbouring region. */
function zoomButtons(view, find) {
  const length = view.end - view.start;
  const move = (text, shift, scale) => button(text, () => {
    const start = Math.max(Math.round(view.start + length * (shift + (1 - scale) / 2)), 0);
    find(`${view.chromosome.name}:${start}-${start + Math.max(Math.round(length * scale), 10)}`);
  });
  return toolbar(move("Left", -0.5, 1), move("Zoom in", 0, 1 / 3), move("Zoom out", 0, 3), move("Right", 0.5, 1));
}

/** Fills the container, and returns a sentence on what it shows. */
function showView(container, view, threshold, find) {
  const { chromosome, start, end } = view;
  const rank = (variant) => (variant === view.variant ? Infinity : variant.height || 0);
  const variants = chromosome.variants.filter(({ position }) => start <= position && position <= end);
  variants.sort((one, other) => rank(other) - rank(one));
  const genes = chromosome.genes.filter((gene) => gene.start <= end && gene.end >= start);
  const figure = zoomFigure(view, variants, genes, threshold, container.clientWidth);
  const table = zoomTable(view, variants);
  const listed = variants.length > MOST_LISTED ? ` The table lists the best ${MOST_LISTED}.` : "";
  const caption = element("p", { className: "caption" }, `Orange dots are in a credible set.${listed}`);
  container.replaceChildren(zoomButtons(view, find), figure, caption, element("div", { className: "scroll" }, table));
  enhanceFigure(figure);
  enhanceTable(table);
  const span = (from, to) => `${chromosome.name}:${thousands(from)}-${thousands(to)}`;
  return [
    view.variant && `${describe(view.variant)}.`,
    view.gene && `${view.gene.NAME} lies at ${span(view.gene.start, view.gene.end)}.`,
    `Variants in ${span(start, end)}: ${thousands(variants.length)}.`,
  ].filter(Boolean).join(" ");
}
