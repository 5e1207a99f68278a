// One point, chosen: all that it needs, how to take it away, and why it wins.

function change(fraction) {
  if (!fraction) return fraction == null ? "–" : "0";
  const percent = Math.abs(100 * fraction); // A few bytes must not read as nothing.
  return `${fraction > 0 ? "+" : "−"}${percent.toFixed(Math.max(1, -Math.floor(Math.log10(percent))))}%`;
}

function figureOf(row, metric) {
  const text = quantity(row.values[metric.name], metric.unit);
  return row.unconfirmed.includes(metric.name) ? html("span", { class: "unconfirmed", title: "Not confirmed" }, `~${text}`) : text;
}

const statusOf = (row) => (row.unchecked ? "unchecked" : row.status);

function copyButton(title, textToCopy, key = title) {
  async function copy(event) {
    event.stopPropagation();
    const button = event.currentTarget, text = await textToCopy().catch((error) => alert(error.message));
    if (text == null) return;
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = title), 1500);
    } catch {
      prompt("Copy this:", text); // Browsers keep the clipboard from plain HTTP.
    }
  }
  return html("button", { "data-key": key, onclick: copy, onkeydown: (event) => event.stopPropagation() }, title);
}

const replayCommand = async (row) => `flagopt replay ${row.uid} ${(await source.reproduce()).arguments}`;
const reproduceButton = (row) => copyButton("Reproduce", () => replayCommand(row), row.uid);

// The command names the database, so it is fetched and shown only for someone who asks.
function howToReproduce(row) {
  const body = html("div");
  const draw = async () => show(body, html("pre", {}, await replayCommand(row)), soft((await source.reproduce()).note));
  return html("details", { ontoggle: () => draw().catch((error) => show(body, trouble(error))) },
    html("summary", {}, "The command that measures it again"), body);
}

function figureTable(titles, rows) {
  const line = (tag) => (cells) => html("tr", {}, cells.map((cell, index) => html(tag, { class: index > 0 && "number" }, cell)));
  return html("div", { class: "scroll" }, html("table", { class: "wrap" }, line("th")(titles), rows.map(line("td"))));
}

// Flags and nothing else: the line for all files, and then those of single files.
const flagsToCopy = (row) => [row.command_line, ...Object.entries(row.files ?? {}).map(([file, own]) => `${file}: ${own.join(" ")}`)].join("\n");

function takingAway(row) {
  const offered = row.downloads.filter((each) => each.file), refusals = new Set(row.downloads.map((each) => each.refusal));
  return [
    html("pre", {}, [row.label, ...row.needs].join("\n").split(/(?<=^|\s)(-\S+)/).map((text, index) => (index % 2 ? html("code", { class: "flag" }, text) : text))),
    row.beyond_flags.length > 0 && html("p", { class: "bad" },
      `One line of flags does not build this point: it also needs ${row.beyond_flags.join(" and ")}. Download it for your build.`),
    html("div", { class: "row" },
      copyButton("Copy flags", async () => flagsToCopy(row)),
      offered.length > 0 && html("span", { class: "soft" }, "Download:"),
      offered.map((each) => html("a", { class: "button", href: each.href, download: !live && each.file }, each.format))),
    !row.beyond_flags.length && [...refusals].map((each) => each && soft(`${sentence(each)}.`)),
    row.status === "ok" && !row.downloads.length && soft("To keep its size down, this report has downloads only for its best trials."),
  ];
}

const roomIn = (regions) => regions.map(({ name, used, length }) => [
  html("p", { class: used > length && "bad" }, `${name} ${used.toLocaleString("en")} of ${length.toLocaleString("en")} bytes, `,
    `${Math.abs(length - used).toLocaleString("en")} ${used > length ? "over" : "to spare"}`),
  html("meter", { value: used, max: length, "aria-label": name })]);

function whyItWins(study, row) {
  const worth = Object.entries(row.worth ?? {}), { functions } = row, amount = (value) => (value ? value.toLocaleString("en") : "–");
  const largest = (changes) => Math.max(0, ...Object.values(changes).map(Math.abs));
  const timed = functions?.changes.some((each) => each.times), fromTo = (pair) => (pair?.some(Boolean) ? pair.map(amount).join(" → ") : "–");
  return [
    row.regions.length > 0 && [html("h3", {}, "Memory regions"), roomIn(row.regions)],
    worth.length > 0 && [html("h3", {}, "Measured change when a flag is left out"),
      figureTable(["Flag", ...study.objectives.map(labelOf)], worth.sort((a, b) => largest(b[1]) - largest(a[1]))
        .map(([flag, changes]) => [html("code", {}, flag), ...study.objectives.map((each) => change(changes[each.name]))]))],
    functions?.changes.length > 0 && [html("h3", {}, `Functions that changed against ${functions.baseline} (– is inlined or absent)`),
      figureTable(["Function", "bytes", ...(timed ? [functions.time_unit] : [])],
        functions.changes.map((each) => [html("code", {}, each.name), fromTo(each.sizes), ...(timed ? [fromTo(each.times)] : [])]))],
    row.status === "ok" && !functions && !study.imported && !study.external &&
      soft(`${worth.length ? "The functions that changed appear" : "What each flag is worth, and the functions that changed, appear"} here once the point has been explained.`),
  ];
}

// Those that a plot draws in the same place.
function neighbours(study, row) {
  const span = ({ name }) => { const all = study.points.map((each) => each.values[name]); return Math.max(...all) - Math.min(...all); };
  const close = (other) => study.objectives.every((each) => Math.abs(other.values[each.name] - row.values[each.name]) <= span(each) / 50);
  const found = study.points.filter((other) => other.uid !== row.uid && close(other));
  return found.length > 0 && soft("Nearly the same, on the front: ", found.map((each) => [pointLink(each.uid, {}, each.uid.slice(0, 8)), " "]));
}

function pointDetails(study, row) {
  const form = (words, other) => other && soft(words, pointLink(other.uid, {}, other.uid.slice(0, 8)), `, with ${plural(other.length, "flag")}.`);
  const facts = [row.on_front && "on the front", row.origin, statusOf(row), ...(row.caveats ?? []).map((each) => `relies on --allow ${each}`)];
  const { downloads, ...raw } = row;
  return [
    html("p", {}, study.objectives.map((each, index) => [index > 0 && " · ", `${labelOf(each)} `, html("b", {}, figureOf(row, each))])),
    soft(facts.filter(Boolean).join(" · ")),
    secondModelOf(row),
    row.held_to && soft(row.held_to),
    row.unconfirmed.length > 0 && soft("A figure with ~ comes from the search alone, and may be a lucky timing."),
    row.misses.length > 0 && html("p", { class: "bad" }, `It misses ${row.misses.join(" and ")}.`),
    form("Its short form is ", row.short_form), form("It is the short form of ", row.long_form), neighbours(study, row),
    row.diagnostic && html("pre", { class: "bad" }, row.diagnostic),
    takingAway(row), whyItWins(study, row), howToReproduce(row),
    html("details", {}, html("summary", {}, "Raw JSON"), html("pre", {}, JSON.stringify(raw, null, 2))),
  ];
}

const dialog = html("dialog", { onclose: () => dialog.open || choose({ point: "" }) });

async function showChosenPoint(study) {
  const uid = chosen("point");
  if (!uid) return dialog.close();
  const { row, error } = await source.point(uid).then((row) => ({ row }), (error) => ({ error }));
  if (uid !== chosen("point")) return;
  const title = `Point ${row?.uid ?? uid}`;
  dialog.ariaLabel = title;
  show(dialog, html("div", { class: "row" }, html("h2", { class: "grow" }, title),
    row && [copyButton("Copy link", async () => `${location.href.split("#")[0]}#point=${row.uid}`), reproduceButton(row)],
    html("button", { onclick: () => dialog.close() }, "Close")),
    row ? pointDetails(study, row) : html("p", { class: "bad", role: "alert" }, trouble(error)));
  if (!dialog.isConnected) document.body.append(dialog);
  if (!dialog.open) dialog.showModal();
}
