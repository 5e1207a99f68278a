const TRIAL = { name: "trial", counts: true };
const REACH = 14;

function axis(values, from, to, counts) {
  const least = counts ? 0 : Math.min(...values), most = Math.max(...values, counts ? 1 : -Infinity);
  const room = Math.max((most - least || Math.abs(most) / 10 || 1) * 0.06, Math.abs(most) * 1e-9, 1e-300);
  const low = counts ? 0 : least - room, high = most + room;
  const rough = (high - low) / Math.max(2, Math.min(5, Math.abs(to - from) / 70));
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(counts ? 1 : 0, power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.75));
  const first = Math.ceil((least < 0 ? low : Math.max(0, low)) / step);
  const ticks = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
  const at = (value) => from + ((value - low) / (high - low)) * (to - from);
  return { ticks, from, to, at, holds: (value) => value >= low && value <= high, within: (value) => at(Math.max(low, Math.min(high, value))) };
}

function chart(width, height, across, up, xs, ys, draw) {
  const x = axis(xs, 64, width - 12, across.counts), y = axis(ys, height - 36, 22);
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": `${labelOf(up)} by ${labelOf(across)}` },
    y.ticks.map((tick) => [
      svg("line", { class: "grid", x1: 64, x2: width - 12, y1: y.at(tick), y2: y.at(tick) }),
      svg("text", { x: 58, y: y.at(tick) + 4, "text-anchor": "end" }, quantity(tick, up.unit)),
    ]),
    x.ticks.map((tick) => svg("text", { x: x.at(tick), y: height - 20, "text-anchor": "middle" }, quantity(tick, across.unit))),
    svg("text", { x: width - 12, y: height - 3, "text-anchor": "end" }, labelOf(across)),
    svg("text", { x: 0, y: 10 }, labelOf(up)),
    draw(x, y));
}

function steps(points, x, y) {
  const moves = points.map(([a, b], index) => (index ? `H${x.at(a)}V${y.at(b)}` : `M${x.at(a)} ${y.at(b)}`));
  return svg("path", { class: "line", d: moves.join("") });
}

function limitLines(study, across, up, x, y) {
  return study.limits.map(({ name, bound }) => [
    name === across.name && x.holds(bound) && svg("line", { class: "limit", x1: x.at(bound), x2: x.at(bound), y1: y.from, y2: y.to }),
    name === up.name && y.holds(bound) && svg("line", { class: "limit", x1: x.from, x2: x.to, y1: y.at(bound), y2: y.at(bound) }),
  ]);
}

// Dots overlap, so a click goes to the nearest centre, and not to the one on top. Other trials yield to the front.
function openNearest(plot, dots) {
  let pressed;
  plot.addEventListener("pointerdown", (event) => (pressed = event)); // It has fractions of a pixel, which a click lacks.
  plot.addEventListener("click", (event) => {
    const aimed = event.target.dataset.key;
    if (!event.isTrusted || !pressed) return aimed && openPoint(aimed);
    const at = new DOMPoint(pressed.clientX, pressed.clientY).matrixTransform(plot.getScreenCTM().inverse());
    const distance = (dot) => Math.hypot(dot.x - at.x, dot.y - at.y) + ({ front: 0, baseline: 0.01 }[dot.kind] ?? 4);
    const nearest = dots.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    if (distance(nearest) <= REACH) openPoint(nearest.uid);
  });
}

// Each label takes the first free place around its mark. One that finds none is left to the mark's tooltip.
function labeller(width) {
  const taken = [];
  return (text, at) => {
    const length = 6.6 * text.length + 6;
    const places = [-6, 13, -25, 32].flatMap((dy) => [9, -9 - length].map((dx) => ({ x: at.x + dx, y: at.y + dy, length })));
    const isFree = ({ x, y }) => x >= 64 && x + length <= width && y >= 22 && y <= 294 &&
      taken.every((other) => Math.abs(other.y - y) >= 18 || x > other.x + other.length || other.x > x + length);
    const place = places.find(isFree);
    return place && (taken.push(place), svg("text", { class: "named", x: place.x, y: place.y }, text));
  };
}

function paretoPlot(study, width, across, up, everything) {
  const foundAt = (point) => ("found_at" in point ? point.found_at ?? study.trials + study.baselines.length : point.number);
  const place = (point) => [across.counts ? foundAt(point) : point.values[across.name], point.values[up.name]];
  const known = (points) => points.filter((point) => place(point).every((value) => value != null));
  const [front, baselines, cloud] = [study.points, study.baselines.filter((b) => b.status === "ok"), study.cloud].map(known);
  if (!front.length && !baselines.length && !cloud.length) return soft("No trial has passed yet.");
  const rivals = new Set(Object.values(study.gains).map((gain) => gain.baseline_uid));
  // -O0 is so far away that it would squeeze the rest into a corner.
  const near = (point) => !front.length || rivals.has(point.uid) || place(point).every((value, i) =>
    (!i && across.counts) || Math.abs(value) <= 1.5 * Math.max(...front.map((each) => Math.abs(place(each)[i]))));
  const framed = [...front, ...[...baselines, ...cloud].filter((point) => everything || near(point))];
  const bounds = (metric) => (front.length && !everything ? [] : study.limits.filter((each) => each.name === metric.name).map((each) => each.bound));
  const [xs, ys] = [across, up].map((metric, i) => [...framed.flatMap((each) => [place(each)[i], ...(each.intervals?.[metric.name] ?? [])]), ...bounds(metric)]), dots = [];
  const label = labeller(width);
  const plot = chart(width, 330, across, up, xs, ys, (x, y) => {
    const mark = (kind, size) => (point) => {
      const [a, b] = place(point), { [up.name]: tall, [across.name]: wide } = point.intervals ?? {}, at = { x: x.at(a), y: y.at(b) };
      if (!x.holds(a) || !y.holds(b)) return null;
      dots.push({ ...at, kind, uid: point.uid });
      const text = `${(point.label ?? point.uid).slice(0, 120)}\n${quantity(b, up.unit)}, ${quantity(a, across.unit)}`;
      const acts = { class: `mark ${point.admitted === false || point.misses?.length ? "missing" : kind}`, "data-key": point.uid, tabindex: kind !== "cloud" && 0,
        onkeydown: (event) => event.key === "Enter" && (event.preventDefault(), openPoint(point.uid)) };
      const shape = kind === "baseline"
        ? ["path", { d: `M${at.x} ${at.y - size}l${size} ${size}l-${size} ${size}l-${size} -${size}z` }]
        : ["circle", { cx: at.x, cy: at.y, r: size }];
      const named = kind === "baseline" && (rivals.has(point.uid) || point.flags.length <= 1);
      return [
        tall && svg("line", { class: `interval ${kind}`, x1: at.x, x2: at.x, y1: y.within(tall[0]), y2: y.within(tall[1]) }),
        wide && svg("line", { class: `interval ${kind}`, y1: at.y, y2: at.y, x1: x.within(wide[0]), x2: x.within(wide[1]) }),
        svg(shape[0], { ...shape[1], ...acts }, svg("title", {}, text)),
        named && label(point.label.length > 30 ? `${point.label.slice(0, 28)}…` : point.label, at),
      ];
    };
    // Seen along two of three objectives, a front is no line.
    const line = study.objectives.length === 2 && steps(front.map(place).sort((a, b) => a[0] - b[0]), x, y);
    return [limitLines(study, across, up, x, y), cloud.map(mark("cloud", 2.5)), line, baselines.sort((a, b) => rivals.has(b.uid) - rivals.has(a.uid)).map(mark("baseline", 7)), front.map(mark("front", 4.5))];
  });
  openNearest(plot, dots);
  return plot;
}

function progressPlot(study, width, height, metric) {
  const better = metric.goal === "max" ? Math.max : Math.min, bests = new Map();
  let best;
  for (const [count, values] of study.progress) bests.set(count, (best = better(best ?? values[metric.name], values[metric.name])));
  const points = [...bests];
  return chart(width, height, { name: "trials", counts: true }, metric, points.map((p) => p[0]), points.map((p) => p[1]), (x, y) => steps(points, x, y));
}
