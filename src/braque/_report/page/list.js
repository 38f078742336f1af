// The list of clusters, by family, with like ones together.

const byFamily = new Map();
for (const cluster of data.order.map((code) => clusters[code])) {
  if (!byFamily.has(cluster.family)) byFamily.set(cluster.family, []);
  byFamily.get(cluster.family).push(cluster);
  cluster.leading = [...tierOf(cluster, 1), ...tierOf(cluster, 2)].map((marker) => markers[marker].name);
}
const inOrder = [...byFamily.values()].flat();

function isListed(cluster) {
  const passes = { all: true, open: !isDone(cluster), flagged: cluster.flags.length > 0 }[$("filter").value];
  const text = $("search").value.trim().toLowerCase();
  // Whole markers only, so that CD3 does not find CD31.
  const isExact = [cluster.id, ...cluster.leading].some((word) => word.toLowerCase() === text);
  return passes && (isExact || typeOf(cluster).toLowerCase().includes(text));
}

// The next listed cluster that passes a test, going round from one; that one itself if there is no other.
function neighbour(cluster, direction, passes = () => true) {
  const at = inOrder.indexOf(cluster);
  const others = [...inOrder.slice(at + 1), ...inOrder.slice(0, at)];
  return (direction > 0 ? others : others.reverse()).find((other) => isListed(other) && passes(other)) ?? cluster;
}

// `onChoose` gets the clicked cluster; for a family, its first cluster and then all of them.
function showList(chosen, onChoose) {
  const clusterRow = (cluster) => {
    const flag = cluster.flags.length ? [element("b", { title: cluster.flags.join("; ") }, "⚑")] : [];
    const row = element(
      "button",
      { className: `cluster ${cluster.artefact ? "artefact" : ""}`, tabIndex: -1, onclick: () => onChoose(cluster) },
      swatch(cluster.colour),
      element("b", {}, cluster.id),
      span(isDone(cluster) ? "label" : "label suggested", shortLabelOf(cluster)),
      span("state", ...flag, isDone(cluster) ? " ✓" : ""),
      element("small", {}, cluster.leading.join(" ")),
      element("small", {}, percent(cluster.size / data.labelled)),
    );
    row.dataset.id = cluster.id;
    row.ariaCurrent = cluster === chosen;
    return row;
  };
  const familyRow = (members) => element(
    "button",
    { className: "family", tabIndex: -1, onclick: () => onChoose(members[0], members) },
    swatch(members[0].familyColour),
    members[0].family ? `Family ${members[0].family}` : "No family",
    span("muted", percent(total(members) / data.labelled)),
  );
  const rows = [...byFamily.values()].flatMap((members) => {
    const listed = members.filter(isListed).map(clusterRow);
    return listed.length && byFamily.size > 1 ? [members.length > 1 ? familyRow(members) : element("hr"), ...listed] : listed;
  });
  $("list").replaceChildren(...rows);
  $("list").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
}
