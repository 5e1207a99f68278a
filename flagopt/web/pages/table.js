const PAGE = 25;
const STATUSES = ["ok", "compile-error", "compiler-crash", "compile-timeout", "crash", "timeout", "wrong-output", "overflow", "broken"];

// The objectives come first, so that a phone shows them without scrolling.
function columns(study) {
  const modelled = study.time_unit !== "seconds", spread = (row) => (row.variation == null ? "" : ` ± ${(100 * row.variation).toFixed(1)}%`);
  const figure = (title, name, unit) => [title, name, (row) => [figureOf(row, { name, unit }), name === "time" && spread(row)], "number"];
  const usual = [
    figure(modelled ? "Time (modelled cycles)" : "Time", "time", modelled ? "" : "seconds"), figure("Size", "size", "bytes"),
    figure("Object", "object-size", "bytes"), figure("Binary", "file-size", "bytes"), figure("Energy", "energy", "joules"),
  ];
  const aims = new Map([...study.objectives, ...study.limits].map(({ name, unit }) =>
    [name, usual.find((column) => column[1] === name) ?? figure(name, name, unit)]));
  const number = (row) => [row.on_front && html("span", { class: "front", title: "On the front" }, "● "),
    row.found_at ?? "composed", row.long_form && " short", row.origin === "baseline" && " baseline"];
  const status = (row) => html("span", { class: row.status !== "ok" || row.misses.length ? "bad" : row.unchecked ? "soft" : "ok" },
    statusOf(row), row.misses.length > 0 && `, misses ${row.misses.join(" and ")}`);
  return [
    ["#", "number", number, "number"],
    ...aims.values(),
    ["Status", "status", status],
    ["Flags", "flags", (row) => html("code", {}, row.beyond_flags.length > 0 && html("b", {}, "(and more) "), row.label)],
    ["", null, reproduceButton],
    ...usual.filter((column) => !aims.has(column[1])),
    ["Repetitions", null, (row) => row.repetitions || "–", "number"],
    ["UID", "uid", (row) => html("code", {}, row.uid)],
    ["Program", null, () => study.workload], ["Run", null, () => study.run], ["Dataset", null, () => study.dataset || "–"],
    ["Compiler", null, () => `${study.compiler.name} ${study.compiler.version}`], ["CPU", null, () => study.cpu || "–"],
    ["Frequency", null, (row) => (row.frequency ? `${Math.round(row.frequency / 1e6)} MHz` : "–"), "number"],
  ];
}

// An address may be mistyped. What cannot be understood chooses nothing.
function wantedPage() {
  const page = Math.max(1, Math.min(1e6, parseInt(chosen("page")) || 1));
  const status = ["failed", ...STATUSES].find((each) => each === chosen("status").toLowerCase()) ?? "";
  const sort = /^[\w.$-]{1,100}$/.test(chosen("sort")) ? chosen("sort") : "number";
  return { offset: (page - 1) * PAGE, limit: PAGE, sort, descending: !!chosen("descending"), status, text: chosen("text").replaceAll("\0", "").trim().slice(0, 200) };
}

// Why the table's count is not the study's.
function countsOf(study, { status, text }, total) {
  const failed = study.trials - (study.statuses.ok ?? 0);
  if (data.held < data.total) {
    const whole = text || status === "ok" ? null : !status ? study.trials : status === "failed" ? failed : study.statuses[status] ?? 0;
    return `This report holds only a part of the study${whole == null ? "" : `, which has ${plural(whole, status ? "such trial" : "trial")}`}. `;
  }
  const others = total - study.trials - study.baselines.length;
  if (status || text || total <= study.trials) return "";
  return `Beside the study's ${plural(study.trials, "trial")}, the table has ${plural(study.baselines.length, "baseline")}${others > 0 ? ` and ${plural(others, "point")} made from them` : ""}. `;
}

function trialTable() {
  const body = html("div", { class: "scroll" }), paging = html("span", { class: "row" }), key = html("div");
  const redraw = () => refresh().catch((error) => ((drawn = null), show(body, html("p", { class: "bad" }, trouble(error)))));
  const turnTo = (changes) => (choose({ page: "", ...changes }), redraw());
  let latest = 0, drawn;
  async function refresh() {
    const turn = ++latest, wanted = wantedPage(), { trials, total } = await source.page(wanted), page = wanted.offset / PAGE + 1;
    if (turn !== latest) return;
    // After Back, the address has changed and the controls have not.
    status.value = wanted.status;
    if (search.value.trim() !== wanted.text) search.value = wanted.text;
    show(key, soft(countsOf(study, wanted, total), "● is on the front.",
      trials.some((row) => row.unconfirmed.length) && " A figure with ~ is not confirmed: it comes from the search alone."));
    if (wanted.offset && !trials.length) return turnTo({});
    // A button that is disabled would lose the focus.
    const step = (title, by, possible) => html("button", { "aria-disabled": String(!possible), onclick: () => possible && turnTo({ page: page + by }) }, title);
    show(paging, html("span", { class: "soft" }, total ? `${wanted.offset + 1}–${wanted.offset + trials.length} of ${total}` : "No trials match"),
      step("Previous", -1, page > 1), step("Next", 1, wanted.offset + PAGE < total));
    if (drawn === (drawn = JSON.stringify([wanted, trials]))) return;
    const heading = ([title, name, , kind]) => {
      const active = name === wanted.sort, sort = () => turnTo({ sort: name, descending: active && !wanted.descending });
      return html("th", { class: kind, "aria-sort": active && (wanted.descending ? "descending" : "ascending") },
        name ? html("button", { "data-key": name, onclick: sort }, title, active && (wanted.descending ? " ▾" : " ▴")) : title);
    };
    const line = (row) => html("tr", { tabindex: 0, "data-key": row.uid, onclick: () => openPoint(row.uid),
      onkeydown: (event) => event.key === "Enter" && (event.preventDefault(), openPoint(row.uid)) },
      columns(study).map(([, , cell, kind]) => html("td", { class: kind }, cell(row))));
    show(body, html("table", {}, html("thead", {}, html("tr", {}, columns(study).map(heading))), html("tbody", {}, trials.map(line))));
  }
  const filter = (name) => (event) => turnTo({ [name]: event.target.value });
  const option = (value, title) => html("option", { value }, title ?? value);
  const search = html("input", { type: "search", placeholder: "Flags or UID", "aria-label": "Filter by flags or UID", maxlength: 200, autocomplete: "off", oninput: filter("text") });
  const status = html("select", { "aria-label": "Status", autocomplete: "off", onchange: filter("status") },
    option("", "Any status"), option("failed", "Any failure"), STATUSES.map((each) => option(each)));
  const node = html("section", { id: "trials" }, html("h2", {}, "Trials"), html("div", { class: "row" }, search, status, paging), body, key);
  return { node, refresh, redraw };
}
