// What the front's points were held to, the room that they leave, and what the guards found or had repaired.
function checksOf(study) {
  const first = study.points.find((row) => row.uid === (study.best.size ?? Object.values(study.best)[0]));
  const heldTo = (words) => {
    const held = study.points.filter((row) => row.held_to === words);
    return html("p", {}, held.length === study.points.length ? "Each point: " : held.map((row) => [pointLink(row.uid, {}, row.uid.slice(0, 8)), ": "]), words);
  };
  const listed = (title, texts) => texts.length > 0 && [html("h3", {}, title), texts.map((each) => html("p", { class: "lines" }, each))];
  return [
    study.points.length ? [...new Set(study.points.map((row) => row.held_to))].map(heldTo) : soft("No point is on the front."),
    first?.regions.length > 0 && [html("h3", {}, "The room that ", pointLink(first.uid, {}, first.uid.slice(0, 8)), " leaves"), roomIn(first.regions)],
    listed("Repairs", study.firmware?.advice ?? []), listed("Findings in the source", study.findings),
  ];
}
