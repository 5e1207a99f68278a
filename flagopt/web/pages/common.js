// Everything that comes from a study enters the page through text nodes, and never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(9).filter((child) => child || child === 0));
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const badge = (state) => html("span", { class: `state ${state}` }, state);
const field = (title, control) => html("label", {}, title, control);
const soft = (...children) => html("p", { class: "soft" }, children);
const sentence = (text) => text.replace(/^\p{Ll}/u, (letter) => letter.toUpperCase());
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
// A browser would resolve . and .. as folders.
const studyPath = (name) => `/studies/${encodeURIComponent(name)}${/^\.\.?$/.test(name) ? "%00" : ""}`;

// Redraws a part, and leaves the keyboard's focus on what had it. A data-key names what changes its text.
function show(node, ...children) {
  const identity = (each) => `${each.tagName} ${each.dataset.key ?? each.textContent}`;
  const focused = node.contains(document.activeElement) && identity(document.activeElement);
  node.replaceChildren(...fill(html("div"), {}, children).childNodes);
  if (focused) [...node.querySelectorAll("a, button, select, summary, [tabindex]")].find((each) => identity(each) === focused)?.focus({ preventScroll: true });
}

const OUR_PAGE = { "Content-Type": "application/json", "X-Requested-With": "flagopt" };

// An error has the answer's status, which is 0 if there was no answer.
async function api(path, body, method = body ? "POST" : "GET") {
  const signal = AbortSignal.timeout(method === "GET" ? 15000 : 120000);
  const response = await fetch(`/api/v1${path}`, { method, headers: OUR_PAGE, body: body && JSON.stringify(body), signal }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok && (answer || response.status === 204)) return answer;
  const message = response?.status === 401 ? "You are logged out, or the server has a new token." : answer?.detail ?? "The server does not answer.";
  throw Object.assign(new Error(sentence(message)), { status: answer ? response.status : 0 });
}

const trouble = (error) => [error.message, " ", error.status === 401 && html("button", { onclick: () => location.reload() }, "Log in")];

function logOutButton() {
  const logOut = () => fetch("/logout", { method: "POST", headers: OUR_PAGE }).finally(() => location.assign("/"));
  return html("button", { onclick: logOut }, "Log out");
}

// A double click must not send a request twice.
function oneAtATime(action) {
  let busy;
  return (...given) => (busy ??= action(...given).finally(() => (busy = null)));
}

// The next look waits for the last one, so that a slow server is never flooded.
async function keepLooking(look, pause) {
  for (;;) {
    await look();
    await new Promise((resolve) => setTimeout(resolve, pause()));
  }
}

function quantity(value, unit, digits = 4) {
  if (value == null) return "–";
  const short = (number) => String(+number.toPrecision(digits));
  if (unit === "bytes") return `${Math.round(value).toLocaleString("en")} B`;
  const symbol = { seconds: "s", joules: "J" }[unit];
  const scales = symbol ? [[1, ""], [1e-3, "m"], [1e-6, "µ"]] : [[1e9, "G"], [1e6, "M"], [1e3, "k"], [1, ""]];
  const [scale, prefix] = scales.find(([least]) => Math.abs(value) >= least) ?? scales.at(-1);
  return symbol ? `${short(value / scale)} ${prefix}${symbol}` : short(value / scale) + prefix;
}

const labelOf = (metric) => (metric.modelled ? `${metric.name} (modelled ${metric.unit})` : metric.name);
