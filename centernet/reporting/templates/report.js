const { classes, images, models } = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const STATUS = ["wrong", "hit", "ignored"];
const MOST_CAPTIONS = 25;
let current = 0;

function measures(model, [threshold, hits, detections]) {
  const precision = hits / (detections || 1);
  const recall = hits / (model.wanted || 1);
  return { threshold, hits, detections, precision, recall, f1: (2 * hits) / (detections + model.wanted || 1) };
}

function mark([x0, y0, x1, y1], kind, unit) {
  if (x0 === x1 && y0 === y1) return svg("circle", { class: kind, cx: x0, cy: y0, r: unit / (kind === "truth" ? 2 : 5) });
  return svg("rect", { class: kind, x: x0, y: y0, width: x1 - x0, height: y1 - y0 });
}

const views = images.map(({ name, size: [width, height], uri, truths }) => {
  const unit = Math.max(width, height) / 24;
  const picture = svg("image", { href: uri, width, height, preserveAspectRatio: "none" });
  const labelled = svg("g", {}, ...truths.map((truth) => mark(truth, truth[4] ? "truth" : "ignored", unit)));
  const found = svg("g", { class: "found", "font-size": unit });
  const frame = svg("svg", { viewBox: `0 0 ${width} ${height}` }, picture, labelled, found);
  byId("images").append(html("figure", {}, frame, html("figcaption", { title: name }, name.split("/").pop())));
  return { picture, found, unit };
});

function showThreshold(wanted) {
  const model = models[current];
  const stop = model.stops.reduce((a, b) => (Math.abs(b[0] - wanted) < Math.abs(a[0] - wanted) ? b : a));
  const now = measures(model, stop);
  byId("threshold").value = now.threshold;
  byId("threshold-value").textContent = +now.threshold.toPrecision(4);
  for (const key of ["precision", "recall", "f1"]) byId(key).textContent = now[key].toFixed(3);
  const [right, all, wrong] = [now.hits, model.wanted, now.detections - now.hits].map((n) => n.toLocaleString("en"));
  byId("tally").textContent = `${model.name} finds ${right} of ${all} objects. Wrong detections: ${wrong}.`;
  views.forEach(({ found, unit }, index) => {
    const shown = model.detections[index].filter((detection) => detection[4] >= now.threshold);
    found.replaceChildren(...shown.map((detection) => mark(detection, STATUS[detection[6]], unit)));
    if (shown.length > MOST_CAPTIONS) return;
    for (const [x, y, , , score, label, status] of shown.reverse()) {
      const text = (classes.length > 1 ? `${classes[label]} ` : "") + score.toFixed(2);
      found.append(svg("text", { class: STATUS[status], x, y: Math.max(y - unit / 4, unit) }, text));
    }
  });
  const curves = models.map(({ name, curve }, index) => ({ name, index, points: curve }));
  const dot = { index: current, radius: 6, points: now.detections ? [[now.recall, now.precision]] : [] };
  chart("pr-chart", [...curves, dot], { xTitle: "recall", yTitle: "precision" });
  const sweep = model.stops.filter((each) => each[2]).map((each) => measures(model, each));
  const lines = ["precision", "recall", "f1"].flatMap((key, index) => [
    { name: key === "f1" ? "F1" : key, index, points: sweep.map((at) => [at.threshold, at[key]]) },
    { index, radius: 5, points: [[now.threshold, now[key]]] },
  ]);
  chart("sweep-chart", lines, { xTitle: "threshold" });
}

function showPictures() {
  const heatmaps = byId("heat").checked && models[current].heatmaps;
  views.forEach(({ picture }, index) => picture.setAttribute("href", heatmaps ? heatmaps[index] : images[index].uri));
}

function showHistory(id, curves, yMax) {
  const series = curves.map(([name, points], index) => ({ name, index, points }));
  const points = series.flatMap((each) => each.points);
  const [xMax, highest] = [0, 1].map((axis) => Math.max(...points.map((point) => point[axis])));
  chart(id, series, { xTitle: "epoch", xMax, yMax: yMax || highest || 1 });
}

function showModel(index) {
  current = index;
  const model = models[index];
  [...byId("tabs").children].forEach((tab, at) => tab.setAttribute("aria-selected", at === index));
  for (const part of document.querySelectorAll("[data-model]")) part.hidden = +part.dataset.model !== index;
  byId("heat-switch").hidden = !model.heatmaps;
  const scatter = { index, radius: 2.6, opacity: 0.55, points: model.scatter || [] };
  chart("scatter-chart", [scatter], { xTitle: "score", yTitle: "IoU" });
  showHistory("loss-chart", model.losses);
  showHistory("metric-chart", model.metrics, 1);
  showPictures();
  showThreshold(model.threshold);
}

function shadeConfusion(table) {
  const rows = [...table.tBodies[0].rows].map((row) => [...row.querySelectorAll("td")]);
  const count = (cell) => +cell.textContent.replaceAll(",", "") || 0;
  const most = Math.max(1, ...rows.flat().map(count));
  rows.forEach((cells, truth) => cells.forEach((cell, found) => {
    const tint = truth === found ? "16 163 127" : "255 71 87";
    cell.style.background = `rgb(${tint} / ${0.5 * Math.sqrt(count(cell) / most)})`;
  }));
}

models.forEach(({ name }, index) => {
  const tab = html("button", { type: "button", role: "tab", style: `--model: ${colour(index)}` }, name);
  tab.addEventListener("click", () => showModel(index));
  byId("tabs").append(tab);
});
byId("tabs").hidden = models.length < 2;
byId("threshold").addEventListener("input", (event) => showThreshold(+event.target.value));
byId("reset").addEventListener("click", () => showThreshold(models[current].threshold));
byId("heat").addEventListener("change", showPictures);
document.querySelectorAll(".confusion").forEach(shadeConfusion);
showModel(0);
