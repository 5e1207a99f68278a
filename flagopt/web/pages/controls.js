// Stopping, resuming and deleting. They are made once, so that a redraw never touches what is being typed.
const isGoing = (study) => ["queued", "running"].includes(study.state);

const duration = (seconds) => (seconds >= 5400 ? `${+(seconds / 3600).toFixed(1)}h` : seconds >= 90 ? `${+(seconds / 60).toFixed(1)}m` : `${Math.ceil(seconds)}s`);

function budgetInWords({ budget: { trials, seconds, patience }, seconds: spent, imported }) {
  const limits = [trials != null && plural(trials, "trial"), seconds != null && `${duration(seconds)} of searching, of which ${duration(Math.max(0, seconds - spent))} is left`,
    patience != null && `a patience of ${plural(patience, "trial")}`].filter(Boolean);
  return limits.length ? `Budget: ${limits.join("; ")}.` : !imported && "It has no budget, and stops by itself.";
}

function studyControls(refresh) {
  const problem = html("p", { class: "bad", role: "alert" });
  const attempt = (request, then = refresh) => request.then(() => (show(problem), then()), (error) => show(problem, trouble(error)));
  const resumeWith = oneAtATime((given) => attempt(api(`${path}/resume`, given)));
  const number = (min) => html("input", { type: "number", min, max: 1000000, style: "width: 7em" });
  const trials = number(0), patience = number(1), time = html("input", { size: 9 });
  // A field that is left empty leaves its limit as it is.
  function resume(event) {
    event.preventDefault();
    const given = { ...(trials.value && { trials: +trials.value }), ...(time.value && { time_budget: time.value }), ...(patience.value && { patience: +patience.value }) };
    resumeWith(given);
  }
  const remove = () => confirm(`Delete the study ${data.name} and all its trials?`) && attempt(api(path, null, "DELETE"), () => location.assign("/"));
  const stop = html("button", { onclick: () => attempt(api(`${path}/stop`, {})) }, "Stop"), bin = html("button", { onclick: remove }, "Delete");
  const form = html("form", { class: "row", onsubmit: resume }, field("Total trials", trials), field("More time", time), field("Patience", patience), html("button", {}, "Resume"));
  let offered;
  function update(study) {
    stop.hidden = !isGoing(study), form.hidden = isGoing(study) || !!study.imported, bin.hidden = study.state === "running" && !study.external;
    const budget = study.budget?.trials ?? study.trial_budget, spent = study.state === "finished" || study.trials >= budget;
    if (offered !== (offered = budget == null && study.state !== "finished" ? "" : spent ? study.trials + 100 : budget)) trials.value = offered;
    const left = study.budget?.seconds - study.seconds;
    time.placeholder = left > 0 ? `${duration(left)} left` : "no limit", patience.placeholder = study.budget?.patience ?? "no limit";
  }
  const node = html("div", { hidden: "" }, html("div", { class: "row end" }, stop, form, bin), problem);
  // The second click of a double one may find another button in the first one's place.
  node.addEventListener("click", (event) => event.detail > 1 && event.target.matches("button") && (event.preventDefault(), event.stopPropagation()), true);
  return { node, update };
}

function askAndTell(study) {
  const call = (verb) => `curl -X POST -H "Authorization: Bearer $FLAGOPT_TOKEN" '${location.origin}/api/v1${path.replaceAll("'", "%27")}/${verb}'`;
  const values = Object.fromEntries([...study.objectives, ...study.limits].map(({ name, unit }) => [name, unit === "bytes" ? 9000 : 0.25]));
  return [html("h2", {}, "Ask and tell"),
    html("p", {}, `Ask for a candidate, build it with ${study.compiler.name} ${study.compiler.version}${study.cpu ? ` for ${study.cpu}` : ""}, and tell its figures under its UID. Time is in seconds.`),
    html("pre", {}, `${call("ask")}\n${call("tell")} \\\n  -H 'Content-Type: application/json' -d '${JSON.stringify({ uid: "UID", values })}'`)];
}
