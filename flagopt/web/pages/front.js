// The best figures, the front as a plot and as a list, and the constraints.
const asCode = (flags) => flags.split(" ").map((flag) => [" ", html("code", { class: "flag" }, flag)]);
const limitInWords = (limit) => `${limit.name} ${limit.operator} ${quantity(limit.bound, limit.unit)}`;

function verdictOn(gain) {
  const ratio = gain.ratio ? `${gain.ratio.toFixed(gain.ratio >= 1.01 ? 2 : 3)}×` : "";
  if (gain.as_reported) return `${ratio || "better"}, as reported, against`;
  return gain.significant ? `${ratio} better than` : "no measurable gain over";
}

function secondModelOf({ second_model: second }) {
  if (!second) return false;
  const words = `under the model of ${second.cpu}, where it is ${second.ratio.toFixed(2)}×.`;
  return second.survives ? soft(`The gain in time survives ${words}`) : html("p", { class: "bad" }, `The gain in time does not survive ${words}`);
}

function carryOverOf({ carry_over: words, holds }) {
  if (!words) return false;
  const sentence = `${words[0].toUpperCase()}${words.slice(1)}.`;
  return holds === false ? html("p", { class: "bad" }, sentence) : soft(sentence);
}

const NOISY = "This was measured again after the search, on fresh samples. A better figure elsewhere on this page is a lucky timing " +
  "from the search, or is not measurably better once the noise is allowed for.";

function tilesOf(study) {
  const tile = (title, ...rest) => html("section", {}, soft(title), rest);
  const failed = study.trials - (study.statuses.ok ?? 0), total = study.budget.trials;
  const objective = (metric) => {
    const best = study.points.find((point) => point.uid === study.best[metric.name]), gain = study.gains[metric.name];
    return tile(`Best ${labelOf(metric)}`, best ? pointLink(best.uid, { class: "big", "data-key": metric.name }, figureOf(best, metric)) : html("p", { class: "big" }, "–"),
      gain?.held_out && carryOverOf(gain),
      gain && soft(html("b", { class: gain.significant && gain.holds !== false && "good" }, best.unconfirmed.includes(metric.name) ? "not yet confirmed against" : verdictOn(gain)),
        pointLink(gain.baseline_uid, { class: "baseline", "data-key": `against ${metric.name}` }, asCode(gain.baseline))), gain && !gain.held_out && carryOverOf(gain), gain && secondModelOf(gain),
      best?.intervals?.[metric.name] && soft(NOISY));
  };
  return [study.objectives.map(objective), tile("Trials", html("p", { class: "big" }, total ? `${study.trials} of ${total}` : study.trials),
    total > 0 && html("progress", { value: study.trials, max: total }), soft(`${failed} failed`), soft(budgetInWords(study)))];
}

function constraintsOf(study) {
  const closest = ({ closest: { uid, value, met }, ...limit }) => html("p", {}, `${limitInWords(limit)}: ${met ? "met alone by" : "the closest is"} `,
    pointLink(uid, {}, uid.slice(0, 8)), `, at ${quantity(value, limit.unit)}.`);
  const missed = study.limits.filter((each) => each.closest), { fit, shortfall } = study.firmware ?? {};
  return [
    study.limits.length > 0 && html("p", {}, `Constraints: ${study.limits.map(limitInWords).join(", ")}`),
    missed.length > 0 && [html("p", { class: "bad" }, "No trial meets every constraint."), missed.map(closest)],
    fit && html("p", { class: "good" }, fit),
    shortfall && !fit && html("p", { class: "bad" }, "Nothing fits. The closest is ", pointLink(shortfall.uid, {}, shortfall.uid.slice(0, 8)), `: ${shortfall.excess}`),
  ];
}

function frontList(study, most) {
  const roles = (row) => [...study.objectives.filter((each) => study.best[each.name] === row.uid).map((each) => `best ${each.name}`),
    row.uid === study.balanced && "balanced", row.origin === "baseline" && "baseline", row.beyond_flags.length > 0 && "needs more than flags"];
  const line = (row) => [[pointLink(row.uid, {}, html("code", {}, row.uid.slice(0, 8))), " ", html("span", { class: "soft" }, roles(row).filter(Boolean).join(", "))],
    ...study.objectives.map((each) => figureOf(row, each)), row.length];
  // The points that have a name are never among the hidden ones.
  const isNamed = (row) => row.uid === study.balanced || Object.values(study.best).includes(row.uid);
  const kept = [...study.points].sort((a, b) => isNamed(b) - isNamed(a)).slice(0, most);
  const list = figureTable(["Point", ...study.objectives.map(labelOf), "flags"], study.points.filter((row) => kept.includes(row)).map(line));
  return [constraintsOf(study), study.points.length ? list : !study.limits.length && soft("No trial has passed yet.")];
}

function frontPlot(study, width, redraw) {
  const named = (name) => study.objectives.find((each) => each.name === name), everything = chosen("zoom") === "out";
  const up = named(chosen("y")) ?? study.objectives[0], others = study.objectives.filter((each) => each !== up);
  const across = others.find((each) => each.name === chosen("x")) ?? others[0] ?? TRIAL;
  const picker = (title, key, current, metrics) => field(title,
    html("select", { "data-key": key, onchange: (event) => (choose({ [key]: event.target.value }), redraw()) },
      metrics.map((each) => html("option", { selected: each === current && "" }, each.name))));
  return [paretoPlot(study, width, across, up, everything),
    html("div", { class: "row soft" }, html("span", { class: "front" }, "● front"), html("span", { class: "baseline" }, "◆ baseline"),
      study.trials > 400 ? "• the latest trials" : "• other trials",
      study.noisy.includes(up.name) || study.noisy.includes(across.name) ? "(by the search's own timings; a bar is a 95% interval)" : "",
      study.limits.length > 0 && html("span", { class: "missing" }, "○ ◇ misses a constraint"),
      html("button", { "data-key": "zoom", onclick: () => (choose({ zoom: !everything && "out" }), redraw()) }, everything ? "Zoom to the front" : "Show all"),
      others.length > 1 && [picker("Up", "y", up, study.objectives), picker("Across", "x", across, others)])];
}
