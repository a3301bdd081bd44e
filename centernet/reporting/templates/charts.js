const SVG = "http://www.w3.org/2000/svg";

// Text goes in as text nodes only, so that no class or file name is ever read as markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS(SVG, tag), attributes, children);
const colour = (index) => `var(--c${index % 6})`;

function ticks(limit) {
  const unit = 10 ** Math.floor(Math.log10(limit / 5));
  const step = [1, 2, 5, 10].map((m) => m * unit).find((s) => limit / s <= 6);
  return Array.from({ length: Math.floor(limit / step + 1e-9) + 1 }, (_, i) => +(i * step).toPrecision(6));
}

// Each series has `points`, a colour `index`, and either a `name` (a line) or a `radius` (dots).
function chart(id, series, { xTitle, yTitle = "", xMax = 1, yMax = 1 }) {
  const target = document.getElementById(id);
  target.parentNode.hidden = !series.some((s) => s.points.length);
  if (target.parentNode.hidden) return;
  const x = (value) => 48 + (482 * value) / xMax;
  const y = (value) => 232 - (220 * Math.min(value, yMax)) / yMax;
  const plot = svg("svg", { class: "chart", viewBox: "0 0 540 270", role: "img" });
  for (const tick of ticks(yMax)) {
    plot.append(svg("line", { x1: x(0), x2: x(xMax), y1: y(tick), y2: y(tick) }));
    plot.append(svg("text", { x: 41, y: y(tick) + 4, "text-anchor": "end" }, tick));
  }
  for (const tick of ticks(xMax)) plot.append(svg("text", { x: x(tick), y: 249, "text-anchor": "middle" }, tick));
  plot.append(svg("text", { x: x(xMax / 2), y: 266, "text-anchor": "middle" }, xTitle));
  plot.append(svg("text", { transform: "translate(11 122) rotate(-90)", "text-anchor": "middle" }, yTitle));
  const legend = html("p", { class: "legend" });
  for (const { points, index, name, radius, opacity = 1 } of series) {
    const style = `--mark: ${colour(index)}`;
    if (name) {
      plot.append(svg("polyline", { style, points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") }));
      legend.append(html("span", { style }, name));
    }
    if (radius || points.length === 1) {
      for (const [a, b] of points) plot.append(svg("circle", { style, cx: x(a), cy: y(b), r: radius || 3, opacity }));
    }
  }
  target.replaceChildren(plot, legend);
}
