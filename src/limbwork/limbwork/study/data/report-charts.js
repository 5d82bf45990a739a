// Unpacks what _charts.py packed, and draws it. Text enters the page only as text nodes.
"use strict";

async function inflate(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const inflateText = async (base64) => new TextDecoder().decode(await inflate(base64));

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// One row of a table of `_Numbers`, with NaN in its gaps.
function readRow(bytes, { at, rows, columns, size, order, gaps }, row, decimals = 0) {
  const cells = rows * columns, first = at + row * columns;
  const values = Array.from({ length: columns }, (_, n) => {
    let unsigned = 0;
    for (let byte = size - 1; byte >= 0; byte--) unsigned = 256 * unsigned + bytes[first + byte * cells + n];
    return unsigned % 2 ? -(unsigned + 1) / 2 : unsigned / 2;
  });
  for (let pass = 0; pass < order; pass++) for (let n = 1; n < columns; n++) values[n] += values[n - 1];
  return values.map((x, n) => (gaps && !bytes[first + size * cells + n] ? NaN : x / 10 ** decimals));
}

// The lines of one of a panel's charts that have any value, each with points of {x, y, spread}.
function readLines(bytes, panel, index) {
  const read = (table, decimals) => table && readRow(bytes, table, index, decimals);
  const lines = panel.lines.map((line) => {
    const frames = read(line.frames), spread = read(line.spread, panel.decimals[index]);
    const points = read(line.values, panel.decimals[index]).map((y, n) => (
      { x: panel.times[frames ? frames[n] : n], y, spread: spread ? spread[n] : NaN }
    ));
    return { ...line, points };
  });
  return lines.filter((line) => line.points.some((point) => !isNaN(point.y)));
}

const fixed = (value, decimals) => value.toFixed(Math.max(decimals, 0));
const key = (line) => element("b", `key ${line.kind}`);

const shading = {
  id: "shading",
  beforeDatasetsDraw({ ctx, chartArea, scales }, _, { shades }) {
    ctx.fillStyle = "#e8a33d50";
    for (const { start, end } of shades) {
      const left = scales.x.getPixelForValue(start), right = scales.x.getPixelForValue(end);
      const width = Math.max(right - left, 3);  // one frame of a long trial still shows
      ctx.fillRect((left + right - width) / 2, chartArea.top, width, chartArea.height);
    }
  },
};

function datasets(line, colour) {
  const own = { data: line.points, borderColor: colour, borderWidth: line.kind === "raw" ? 1 : 1.5 };
  if (!line.points.some((point) => point.spread > 0)) return [own];
  const edge = (sign) => ({
    data: line.points.map(({ x, y, spread }) => ({ x, y: y + sign * spread })), borderWidth: 0, order: 1,
  });
  return [own, { ...edge(1), fill: "+1", backgroundColor: colour.replace(")", ", 0.15)") }, edge(-1)];
}

function chartOptions({ panel, decimals, shades, low, high }) {
  const percent = panel.time_unit === "%", least = 25 / 10 ** decimals, middle = (low + high) / 2;
  const ticks = { font: { size: 10 }, color: "#5d6876", maxRotation: 0, includeBounds: false, padding: 2 };
  const grid = { tickLength: 3, color: "#eef1f4" };
  function timeLabel(value, index, all) {
    return `${Chart.Ticks.formatters.numeric.call(this, value, index, all)} ${panel.time_unit}`;
  }
  return {
    animation: false, parsing: false, events: [], maintainAspectRatio: false, locale: "en-US",
    elements: { point: { radius: panel.times.length > 1 ? 0 : 2 }, line: { borderJoinStyle: "round" } },
    plugins: { legend: false, tooltip: false, shading: { shades } },
    scales: {
      x: {
        type: "linear", min: panel.times[0], max: panel.times.at(-1), grid,
        ticks: { ...ticks, callback: timeLabel, autoSkipPadding: 6, stepSize: percent ? 25 : undefined },
      },
      y: {
        suggestedMin: middle - least, suggestedMax: middle + least, ticks: { ...ticks, maxTicksLimit: 7, autoSkip: false },
        grid: { ...grid, color: ({ tick }) => (tick?.value === 0 ? "#b9c1cb" : grid.color) },
      },
    },
  };
}

const figures = new WeakMap();  // each .plot's data

function draw(plot) {
  if (plot.firstChild) return;
  const figure = figures.get(plot), canvas = element("canvas");
  canvas.role = "img";
  canvas.ariaLabel = plot.previousSibling.textContent;
  plot.append(canvas);
  new Chart(canvas, {
    type: "line", plugins: [shading], options: chartOptions(figure),
    data: { datasets: figure.lines.flatMap((line) => datasets(line, figure.colours[line.kind])) },
  });
}

function erase(plot) {
  if (plot.firstChild) Chart.getChart(plot.firstChild).destroy();
  plot.replaceChildren();
}

// Only charts near the window exist, and they are drawn a few at a time, so scrolling stays smooth.
const waiting = new Set();
const watcher = new IntersectionObserver((entries) => {
  const idle = !waiting.size;
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) waiting.add(target);
    else if (!waiting.delete(target)) erase(target);
  }
  if (idle) drawSome();
}, { rootMargin: "200px" });

function drawSome() {
  const until = performance.now() + 12;
  for (const plot of waiting) {
    if (performance.now() > until) return setTimeout(drawSome);
    waiting.delete(plot);
    draw(plot);
  }
}

addEventListener("beforeprint", () => document.querySelectorAll(":is(section, [open]) > * > .grid .plot").forEach(draw));

function showReadout(event) {
  const readout = document.getElementById("readout"), cursor = document.getElementById("cursor");
  const chart = event.target instanceof HTMLCanvasElement && Chart.getChart(event.target);
  const figure = chart && figures.get(event.target.parentNode);
  readout.hidden = cursor.hidden = !figure?.lines?.length;
  if (readout.hidden) return;
  const { panel, lines, decimals, unit, shades } = figure, box = event.target.getBoundingClientRect();
  const pointed = chart.scales.x.getValueForPixel(event.clientX - box.left);
  const nearest = ({ points }) => points.reduce((a, b) => (Math.abs(b.x - pointed) < Math.abs(a.x - pointed) ? b : a));
  const when = (x) => `${fixed(x, panel.time_decimals)} ${panel.time_unit}`, time = nearest(lines[0]).x;
  const rows = lines.map((line) => {
    const { x, y, spread } = nearest(line);
    const value = isNaN(y) ? "missing" : `${fixed(y, decimals)}${spread > 0 ? ` ± ${fixed(spread, decimals)}` : ""} ${unit}`;
    return element("div", "", key(line), `${line.name} ${value}${x === time ? "" : ` at ${when(x)}`}`);
  });
  const reach = chart.scales.x.getValueForPixel(2) - chart.scales.x.getValueForPixel(0);
  const doubts = shades.filter(({ start, end }) => start - reach <= pointed && pointed <= end + reach);
  readout.replaceChildren(element("b", "", when(time)), ...rows, ...doubts.map(({ start, end, cause }) => (
    element("div", "doubtful", `distrusted from ${when(start)} to ${when(end)}: ${cause}`)
  )));
  const left = box.left + chart.scales.x.getPixelForValue(time), { offsetWidth, offsetHeight } = readout;
  const top = box.bottom + offsetHeight < innerHeight ? box.bottom : box.top - offsetHeight;
  const room = document.documentElement.clientWidth - offsetWidth;
  readout.style.cssText = `left: ${Math.max(0, Math.min(left - offsetWidth / 2, room))}px; top: ${Math.max(top, 0)}px`;
  cursor.style.cssText = `left: ${left}px; top: ${box.top + chart.chartArea.top}px; height: ${chart.chartArea.height}px`;
}

for (const kind of ["pointermove", "pointerdown", "scroll"]) addEventListener(kind, showReadout);

function colourOf(line) {
  const sample = document.body.appendChild(key(line)), colour = getComputedStyle(sample).color;
  sample.remove();
  return colour;
}

function panelElements(bytes, stored) {
  const panel = { ...stored, times: readRow(bytes, stored.times, 0, stored.time_decimals) };
  const colours = Object.fromEntries(panel.lines.map((line) => [line.kind, colourOf(line)]));
  const percent = panel.time_unit === "%";
  const charts = panel.titles.map((title, index) => {
    const lines = readLines(bytes, panel, index), decimals = panel.decimals[index], unit = panel.units[index];
    const known = lines.slice(0, percent ? undefined : 1).flatMap((line) => line.points.map(({ y }) => y)).filter(isFinite);
    const low = Math.min(...known), high = Math.max(...known), plot = element("div", "plot");
    const range = known.length ? `${fixed(low, decimals)} to ${fixed(high, decimals)} ${unit}` : "no values";
    const figure = element("figure", "", element("figcaption", "", `${title} `, element("i", "", range)), plot);
    const shades = panel.shades.filter((shade) => shade.charts.includes(index));
    figures.set(plot, { panel, lines, colours, decimals, unit, shades, low, high });
    plot.ondblclick = () => figure.classList.toggle("large");
    watcher.observe(plot);
    return figure;
  });
  const thinned = panel.lines[0].frames ? "thinned to each short stretch's extremes" : "";
  const span = `${[0, -1].map((n) => fixed(panel.times.at(n), panel.time_decimals)).join(" to ")} s`;
  const remark = [percent ? "" : span, panel.remark, thinned].filter(Boolean).join("; ");
  const legend = element("p", "legend", ...panel.lines.map((line) => element("span", "", key(line), line.name)));
  const heading = element("h3", "", `${panel.heading} `, element("i", "", remark));
  return [panel.heading && heading, percent ? legend : "", element("div", "grid", ...charts)];
}

function barElements({ heading, values, unit, full }) {
  const sorted = Object.entries(values).sort((a, b) => b[1] - a[1]);
  const rows = sorted.map(([name, value]) => {
    const bar = element("b");
    bar.style.width = `${(100 * value) / Math.max(full, sorted[0][1])}%`;
    return element("p", "", element("span", "", name), bar, element("i", "", `${value.toFixed(1)} ${unit}`));
  });
  return [element("h3", "", heading), element("div", "bars", ...(rows.length ? rows : [element("i", "", "None.")]))];
}

const library = Promise.resolve(document.currentScript.dataset.library).then(inflateText).then((code) => {
  document.head.append(element("script", "", code));
});

async function unpack(holder) {
  try {
    const [layout, numbers] = holder.dataset.charts.split(" ");
    const [text, bytes] = await Promise.all([inflateText(layout), inflate(numbers), library]);
    const { panels, bars } = JSON.parse(text);
    holder.append(...panels.flatMap((panel) => panelElements(bytes, panel)), ...bars.flatMap(barElements));
  } catch (error) {
    holder.append(element("p", "failed", `The charts can't be drawn (${error}). Use a browser of 2023 or later, or copy the file again.`));
  }
}
