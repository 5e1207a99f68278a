// Where a study's data comes from: the server for a live page, and the file itself for a report.
const live = !data.overview, path = studyPath(data.name);

const fromTheServer = {
  overview: () => api(`${path}/overview`),
  options: () => api(`${path}/options`),
  reproduce: () => api(`${path}/replay`),
  page(wanted) {
    const given = Object.entries({ ...wanted, everything: true, folded: true }).filter(([, value]) => value !== "");
    return api(`${path}/trials?${new URLSearchParams(given)}`);
  },
  async point(uid) {
    const route = `${path}/points/${encodeURIComponent(uid)}`, point = await api(route);
    for (const each of point.downloads) each.href = `/api/v1${route}/download?format=${each.format}`;
    return point;
  },
};

const bytesOf = (text) => Uint8Array.from(text, (character) => character.charCodeAt(0));
const unpack = (text) => new Response(new Blob([bytesOf(atob(text))]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
let unpacked, everyRow;
const rowsOfTheFile = () => (everyRow ??= unpack(data.rows));

const fromTheFile = {
  overview: async () => data.overview,
  options: async () => data.options,
  reproduce: async () => data.reproduce,
  async page({ offset, limit, sort, descending, status, text }) {
    const key = (row) => (sort === "flags" ? row.label : ["number", "status", "uid"].includes(sort) ? row[sort] : row.values[sort]);
    const words = text.toLowerCase().split(/\s+/);
    const has = (row) => text ? words.every((word) => row.label.toLowerCase().includes(word) || row.uid.startsWith(word)) : !data.folded.includes(row.number);
    const found = (await rowsOfTheFile()).filter((row) => (status === "failed" ? row.status !== "ok" : !status || row.status === status) && has(row));
    found.sort((a, b) => (key(a) == null) - (key(b) == null) || ((key(a) > key(b)) - (key(a) < key(b))) * (descending ? -1 : 1));
    return { trials: found.slice(offset, offset + limit), total: found.length };
  },
  async point(uid) {
    const row = (await rowsOfTheFile()).find((each) => each.uid.startsWith(uid.toLowerCase()));
    if (!row) throw new Error(`This report does not have the trial ${uid}.`);
    const [lines, points] = await (unpacked ??= unpack(data.downloads));
    const link = (numbers) => URL.createObjectURL(new Blob([bytesOf(numbers.map((number) => lines[number]).join("\n"))]));
    return { ...row, downloads: (points[row.uid] ?? []).map((each) => ({ ...each, href: each.file && link(each.lines) })) };
  },
};

const source = live ? fromTheServer : fromTheFile;
