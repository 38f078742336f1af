// What the reader's keys and clicks do.

let chosen;
let standsOut;

const typed = () => $("name").value.trim().replace(/\s+/g, " ");
const isTyping = () => typed() !== chosen.name;

function paint() {
  paintMaps($("isolate").checked ? standsOut : null);
}

function showDraft() {
  const completion = isTyping() && complete($("name").value);
  $("completion").replaceChildren(...(completion ? [`${completion} `, element("kbd", {}, "Tab")] : []));
  keep("place", { id: chosen.id, draft: $("name").value });
}

function showNames() {
  const done = clusters.filter(isDone);
  $("progress").value = done.length;
  $("done").textContent = `${done.length} of ${clusters.length} named, ${percent(total(done) / data.labelled)} of cells`;
  $("artefact").ariaPressed = chosen.artefact;
  $("undo").disabled = !undoSteps.length;
  showList(chosen, leaveFor);
  paint();
}

function choose(cluster, members = [cluster], draft = cluster.name) {
  chosen = cluster;
  const isMember = new Uint8Array(clusters.length + 1);
  for (const { code } of members) isMember[code] = 1;
  standsOut = (cell) => isMember[codes[cell]];
  const size = `${count(cluster.size)} cells, ${percent(cluster.size / data.labelled)}`;
  $("heading").replaceChildren(swatch(cluster.colour), ` Cluster ${cluster.id} `, span("muted", size));
  $("confirm-family").hidden = byFamily.size < 2;
  $("confirm-family").disabled = familyOf(cluster).length < 2;
  Object.assign($("name"), { value: draft, placeholder: labelOf({ ...cluster, name: "" }) });
  $("name").focus();
  if (!isTyping()) $("name").select();
  showDraft();
  showEvidence(cluster, colourBy);
  showNames();
}

// As in a spreadsheet, moving on keeps what was typed.
function keepTyped() {
  if (isTyping()) edit([chosen], { name: typed() });
}

function leaveFor(cluster, members) {
  keepTyped();
  choose(cluster, members);
}

function confirmName(members) {
  // Emptying a name takes it back.
  if (!typed() && chosen.name) return leaveFor(chosen);
  const others = members.filter((other) => other !== chosen && !other.artefact && ["", chosen.name].includes(other.name));
  edit([chosen, ...others], { name: typed() || typeOf(chosen) });
  choose(neighbour(chosen, 1, (cluster) => !isDone(cluster)));
}

function toggleArtefact() {
  const name = /^art[ei]fact$/i.test(typed()) ? "" : typed();
  edit([chosen], { name, artefact: !chosen.artefact });
  choose(chosen.artefact ? neighbour(chosen, 1, (cluster) => !isDone(cluster)) : chosen);
}

// Without a marker, or with the one already shown, goes back to the cluster.
function colourBy(marker) {
  const isMarker = marker !== undefined && String(marker) !== $("colour").value;
  $("colour").value = isMarker ? marker : "cluster";
  $("isolate").checked = !isMarker;
  $("name").focus();
  paint();
}

function stepMarker(direction) {
  const order = ranked(chosen);
  colourBy(order[order.indexOf(Number($("colour").value)) + direction]);
}

function escape() {
  if (isTyping()) return choose(chosen);
  $("isolate").checked = !$("isolate").checked;
  paint();
}

function download() {
  leaveFor(chosen);
  downloadNames();
}

function takeCompletion() {
  $("name").value = complete($("name").value);
  showDraft();
}

function actionFor(event) {
  const inName = event.target === $("name");
  if (event.isComposing || document.querySelector(":popover-open")) return null;
  if (event.ctrlKey || event.metaKey) {
    const canUndo = undoSteps.length && !isTyping() && event.target !== $("search") && !event.shiftKey;
    return { s: download, z: canUndo && (() => choose(undo())) }[event.key.toLowerCase()];
  }
  if (event.altKey) return event.code === "KeyA" && toggleArtefact;
  if (event.target.matches("select")) return null;
  return {
    Enter: inName && (() => confirmName(event.shiftKey ? familyOf(chosen) : [chosen])),
    Tab: inName && !event.shiftKey && $("completion").textContent && takeCompletion,
    ArrowDown: () => leaveFor(neighbour(chosen, 1)),
    ArrowUp: () => leaveFor(neighbour(chosen, -1)),
    PageDown: () => stepMarker(1),
    PageUp: () => stepMarker(-1),
    Escape: event.target !== $("search") && escape,
  }[event.key];
}

document.onkeydown = (event) => {
  const action = actionFor(event);
  if (action) {
    event.preventDefault();
    action();
  } else if (event.target === document.body && event.key.length === 1 && !event.ctrlKey && !event.metaKey) {
    $("name").focus();
  }
};
$("name").oninput = showDraft;
$("confirm").onclick = () => confirmName([chosen]);
$("confirm-family").onclick = () => confirmName(familyOf(chosen));
$("artefact").onclick = toggleArtefact;
$("undo").onclick = () => choose(undo());
$("download").onclick = download;
$("search").oninput = $("filter").onchange = showNames;
$("isolate").onchange = paint;
$("colour").onchange = () => {
  $("isolate").checked = $("colour").value === "cluster" && $("isolate").checked;
  paint();
};
// The same page in another tab must not write over these names with older ones.
onstorage = (event) => {
  if (event.key !== `${storageKey}:names`) return;
  const wasTyping = isTyping();
  restore(stored("names") ?? []);
  if (!wasTyping) $("name").value = chosen.name;
  showNames();
};

await addMaps(
  (cell) => clusters[codes[cell]] && leaveFor(clusters[codes[cell]]),
  (holds) => {
    const isInside = new Uint8Array(codes.length).map((_, cell) => holds(cell));
    standsOut = (cell) => isInside[cell];
    $("isolate").checked = true;
    paint();
  },
);
restore(stored("names") ?? []);
const place = stored("place");
const resumed = clusters.find((cluster) => cluster.id === place?.id);
choose(resumed ?? inOrder[0], undefined, resumed && place.draft);
document.body.ariaBusy = null;
