const part = (title, id) => { const body = html("div", { id }); return [html("section", {}, html("h2", {}, title), body), body]; };
const [paretoCard, pareto] = part("Pareto front", "pareto"), [listCard, list] = part("Its points", "front");
const [progressCard, progress] = part("Best so far", "progress"), [optionsCard, options] = part("Options that matter", "options");
const [failuresCard, failures] = part("Failures by cause", "failures"), [checksCard, checks] = part("What was checked", "checks");
const header = html("header"), problem = html("p", { class: "bad", role: "alert" }), tiles = html("div", { class: "columns tiles" });
const external = html("section", { hidden: "" }), results = html("div", { class: "stack" }), controls = studyControls(refresh);
const CAUSES_SHOWN = 6, POINTS_SHOWN = 12;
let study, table, drawn, ranked, allCauses = false, allPoints = false;

function drawHeader(state) {
  const facts = [study.workload, study.run, study.compiler && `${study.compiler.name} ${study.compiler.version}`, study.target, study.cpu];
  const whole = (title, query) => [" ", html("a", { href: `/api/v1${path}/export?${query}` }, title)];
  show(header, live && html("div", { class: "row" }, html("a", { href: "/", class: "grow" }, "← Studies"), logOutButton()),
    html("div", { class: "row" }, html("h1", {}, study.name), badge(state)),
    soft(facts.filter(Boolean).join(" · ")),
    study.trust && soft(`Cycle model of ${study.cpu}: ${study.trust}.`),
    (study.notes ?? []).filter((note) => !study.findings.includes(note)).map((note) => html("p", { class: "soft lines" }, note)),
    study.ending && !isGoing(study) && html("p", { id: "ending" }, study.ending),
    live && study.points && soft("The whole study:", whole("front as JSON", "format=json"), ",", whole("trials as CSV", "format=csv&all=true"), ",", whole("Optuna storage", "format=optuna")),
    data.held < data.total && soft(`This report has ${data.held} of the study's ${data.total} points: the front, the baselines, and the best and the failed trials.`),
    study.error && html("pre", { class: "bad" }, state !== "failed" && "It could not be resumed: ", state === "failed" ? sentence(study.error) : study.error),
    !study.points && state === "queued" && html("p", {}, "Waiting for its target."),
    !study.points && state === "running" && html("p", {}, "Measuring the baselines…"));
}

function drawPlots() {
  if (!table) return;
  const height = Math.max(150, 300 / study.objectives.length);
  show(pareto, frontPlot(study, pareto.clientWidth, drawPlots));
  show(progress, study.trials && study.progress.length
    ? study.objectives.map((metric) => progressPlot(study, progress.clientWidth, height, metric))
    : soft(study.trials ? "No trial is on the front yet." : "No trial has finished yet."));
}

function drawOptions(rankings) {
  show(options, study.objectives.map((metric) => {
    const top = rankings[metric.name].slice(0, 6), most = Math.max(...top.map((each) => Math.abs(each.effect)));
    const tone = (each) => (each.effect < 0 !== (metric.goal === "max") ? "good" : "bad");
    return [html("h3", {}, `Estimated effect on ${labelOf(metric)}`), !top.length && soft("None stands out from chance."),
      html("div", { class: "bars" }, top.map((each) => [html("code", {}, each.flag),
        html("div", { class: `bar ${tone(each)}`, style: `width: ${Math.max(3, (100 * Math.abs(each.effect)) / most)}%` }),
        html("span", { class: `number ${tone(each)}` }, change(each.effect))]))];
  }));
}

function drawList() {
  const more = study.points.length - POINTS_SHOWN, toggle = () => ((allPoints = !allPoints), drawList());
  show(list, frontList(study, allPoints ? Infinity : POINTS_SHOWN),
    more > 0 && html("button", { "data-key": "points", onclick: toggle }, allPoints ? "Fewer points" : plural(more, "more point")));
}

function drawFailures() {
  const more = study.failures.length - CAUSES_SHOWN, toggle = () => ((allCauses = !allCauses), drawFailures());
  show(failures, !study.failures.length && soft("No trial has failed."),
    study.failures.slice(0, allCauses ? undefined : CAUSES_SHOWN).map((each) => html("div", {},
      html("div", { class: "row" }, html("b", {}, `${each.count}×`), each.meaning, pointLink(each.uid, {}, "Example")),
      each.message && html("pre", {}, each.message))),
    more > 0 && html("button", { "data-key": "causes", onclick: toggle }, allCauses ? "Fewer causes" : `${plural(more, "more cause")}`));
}

async function drawResults() {
  const first = !table;
  if (first) {
    table = trialTable();
    show(results, tiles, html("div", { class: "columns" }, paretoCard, listCard), checksCard, external,
      html("div", { class: "columns" }, progressCard, optionsCard), failuresCard, table.node);
    if (!(external.hidden = !(live && study.external))) show(external, askAndTell(study));
  }
  show(tiles, tilesOf(study)), drawList(), show(checks, checksOf(study)), drawPlots(), drawFailures();
  if (first) showChosenPoint(study);
  await table.refresh();
  // Ranking is the dearest thing to ask for.
  if (ranked == null || Math.abs(study.trials - ranked) >= (isGoing(study) ? 20 : 1)) {
    drawOptions(await source.options());
    ranked = study.trials;
  }
}

function clearResults() {
  show(results), dialog.close();
  table = ranked = null;
}

// What was last seen may no longer be so, and must not pass for the present.
function drawTrouble(error) {
  if (drawn === (drawn = error.message)) return;
  const deleted = error.status === 404;
  study ??= { name: data.name };
  if (deleted) clearResults(), (study = { name: data.name });
  drawHeader(deleted ? "deleted" : "unknown");
  show(problem, deleted ? "This study has been deleted or renamed." : [trouble(error), table && " Below is what it last sent."]);
  results.classList.add("stale");
  controls.node.hidden = true;
}

async function refresh() {
  try {
    const summary = live && JSON.stringify({ ...(await api(path)), seconds: 0 });
    if (drawn === summary) return;
    study = await source.overview();
    show(problem), results.classList.remove("stale"), drawHeader(study.state);
    controls.node.hidden = !live, controls.update(study);
    study.points ? await drawResults() : clearResults();
    drawn = summary;
  } catch (error) {
    if (error.status == null) throw error;
    drawTrouble(error);
  }
}

main.append(header, controls.node, problem, results);
addEventListener("resize", drawPlots);
addEventListener("hashchange", () => table && (showChosenPoint(study), table.redraw()));
live ? keepLooking(refresh, () => (isGoing(study) ? 1000 : 2500)) : refresh();
