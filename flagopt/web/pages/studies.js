const list = html("div", { class: "scroll" }), problem = html("p", { class: "bad", role: "alert" });
const choices = (names) => names.map((name) => html("option", {}, name));

function startForm({ workloads, targets, compilers }) {
  const name = html("input", { name: "name", required: true, maxlength: 100 }), run = html("select", { name: "run" });
  const workload = html("select", { name: "workload", onchange: chosen }, choices(workloads.map((each) => each.name)));
  const about = html("p", { class: "soft" });
  function chosen() {
    const found = workloads.find((each) => each.name === workload.value);
    show(run, choices(found.runs)), show(about, found.description);
    run.value = found.default_run, run.dataset.of = found.name, name.placeholder = `${found.name}-1`;
  }
  const start = oneAtATime((given) => api("/studies", given).then(
    () => ((location.href = studyPath(given.name)), new Promise((resolve) => setTimeout(resolve, 1000))), (error) => show(problem, trouble(error))));
  function submit(event) {
    event.preventDefault();
    const given = Object.fromEntries([...new FormData(event.target)].filter(([, value]) => value));
    start({ ...given, ...(given.trials && { trials: +given.trials }) });
  }
  chosen();
  // After Back, a browser may put back the chosen workload without telling the page.
  addEventListener("pageshow", () => setTimeout(() => run.dataset.of === workload.value || chosen()));
  return [html("form", { class: "row", autocomplete: "off", onsubmit: submit }, field("Name", name), field("Workload", workload), field("Run", run),
    field("Objectives", html("input", { name: "objectives", value: "time,size", required: true, size: 12 })),
    field("Constraints", html("input", { name: "constraints", placeholder: "size<=32KiB", size: 12 })),
    field("Target", html("select", { name: "target" }, choices(targets))),
    compilers.length > 0 && field("Compiler", html("select", { name: "cc" }, html("option", { value: "" }, "the usual"), choices(compilers))),
    field("Trials", html("input", { name: "trials", type: "number", placeholder: "as needed", min: 1, max: 1000000 })),
    html("button", { class: "main" }, "Start")), about, problem];
}

function studyTable(studies) {
  const cells = (each) => [html("a", { href: studyPath(each.name) }, each.name), badge(each.state), each.trials, each.failures,
    each.workload, each.objectives.join(", "), each.target, new Date(1000 * each.updated).toLocaleString()];
  const titles = ["Study", "State", "Trials", "Failed", "Workload", "Objectives", "Target", "Updated"];
  return html("table", {}, html("tr", {}, titles.map((title) => html("th", {}, title))),
    studies.map((each) => html("tr", {}, cells(each).map((cell) => html("td", {}, cell)))));
}

let drawn;
async function refresh() {
  const { studies, error } = await api("/studies").catch((error) => ({ error }));
  if (drawn === (drawn = JSON.stringify(studies ?? error.message))) return;
  if (error) show(list, html("p", { class: "bad", role: "alert" }, trouble(error)));
  else show(list, studies.length ? studyTable(studies) : soft("There are no studies yet."));
}

main.append(html("header", { class: "row" }, html("h1", { class: "grow" }, "flagopt"), html("a", { href: "/docs" }, "API"), logOutButton()),
  html("section", {}, html("h2", {}, "Start a study"), startForm(data)), html("section", {}, html("h2", {}, "Studies"), list));
keepLooking(refresh, () => 2000);
