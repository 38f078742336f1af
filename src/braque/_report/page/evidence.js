// What the page says of the chosen cluster.

const MAX_DISTRIBUTIONS = 32;
const SIGNIFICANT = 0.05;

// `onMarker` gets the marker that the reader clicked.
function showEvidence(cluster, onMarker) {
  const button = (marker, className, ...children) => {
    const { name, meaning, diagnostic } = markers[marker];
    const properties = { className, title: meaning ? `${name}: ${meaning}` : name, onclick: () => onMarker(marker) };
    return element("button", properties, span(diagnostic ? "diagnostic" : "", name), ...children);
  };
  $("facts").replaceChildren(
    ...cluster.flags.map((flag) => element("p", { className: "flag" }, `⚑ ${flag}`)),
    element("dl", {}, ...facts(cluster, button)),
  );
  $("effects").replaceChildren(...effectBars(cluster, button));
  const leading = [...tierOf(cluster, 1), ...tierOf(cluster, 2)].slice(0, 8);
  const contrast = (marker) => Math.abs(cluster.auroc[marker] - 0.5);
  const diagnostic = ranked(cluster).filter((m) => markers[m].diagnostic).sort((a, b) => contrast(b) - contrast(a));
  const shown = [...new Set([...leading, ...diagnostic, ...ranked(cluster)])].slice(0, MAX_DISTRIBUTIONS);
  $("distributions").replaceChildren(...shown.map((m) => button(m, "distribution", distribution(cluster, m))));
  for (const id of ["facts", "effects", "distributions"]) $(id).scrollTop = 0;
}

function facts(cluster, button) {
  const chips = (list, kind) => (list.length ? list.map((marker) => button(marker, `chip ${kind}`)) : ["none"]);
  const meanings = tierOf(cluster, 1).map((marker) => markers[marker]).filter((marker) => marker.meaning);
  const shares = cluster.samples.map(([sample, size]) => `${data.samples[sample]} ${percent(size / cluster.size)}`);
  // A runner-up that no present marker speaks for would only distract.
  const hasRival = /\+( (?!\(against)|$)/.test(cluster.runnerUpEvidence);
  const rival = cluster.suggestion === UNCLEAR ? "Nearest" : "Runner-up";
  const rows = [
    ["Suggested", [element("b", {}, cluster.suggestion), span("muted", ` ${cluster.evidence}`)]],
    hasRival && [rival, [cluster.runnerUp, span("muted", ` ${cluster.runnerUpEvidence}`)]],
    ["Tier 1", chips(tierOf(cluster, 1), "strong")],
    ["Tier 2", chips(tierOf(cluster, 2), "")],
    ["Absent", chips(cluster.absent, "absent")],
    data.samples.length > 1 && ["Mostly in", [shares.join(", ")]],
    ...meanings.map(({ name, meaning }) => [name, [span("muted", meaning)]]),
  ];
  return rows.filter(Boolean).flatMap(([term, content]) => [element("dt", {}, term), element("dd", {}, ...content)]);
}

function effectBars(cluster, button) {
  if (cluster.effect_size.includes(null)) return ["Too few cells to compare."];
  const [low, high] = [Math.min(0, ...cluster.effect_size), Math.max(0, ...cluster.effect_size)];
  const length = (value) => `${(100 * value) / (high - low || 1)}%`;
  return ranked(cluster).map((marker) => {
    const effect = cluster.effect_size[marker];
    const bar = element("i", {
      className: effect < 0 ? "lower" : cluster.pvalue_adj[marker] < SIGNIFICANT ? "" : "weak",
      style: `margin-left: ${length(Math.min(effect, 0) - low)}; width: ${length(Math.abs(effect))}`,
    });
    const numbers = [span("", effect.toFixed(3)), span("muted", cluster.auroc[marker].toFixed(2))];
    return button(marker, "effect", span("", bar), ...numbers);
  });
}

const histogramCache = new Map();

// The share of cells at each level of a marker: in each cluster, and in all of them by their true sizes.
function histograms(marker) {
  if (!histogramCache.has(marker)) {
    const counts = clusters.map(() => new Float32Array(data.levels));
    const values = valuesOf(marker);
    for (let cell = 0; cell < nValued; cell++) counts[codes[cell]][values[cell]]++;
    const all = new Float32Array(data.levels);
    const each = counts.map((row, code) => {
      const nCells = row.reduce((sum, n) => sum + n) || 1;
      row.forEach((n, level) => (all[level] += ((n / nCells) * clusters[code].size) / data.labelled));
      return row.map((n) => n / nCells);
    });
    histogramCache.set(marker, { each, all });
  }
  return histogramCache.get(marker);
}

function distribution(cluster, marker) {
  const { each, all } = histograms(marker);
  const own = each[cluster.code];
  const canvas = element("canvas", { width: 256, height: 88 });
  const context = canvas.getContext("2d");
  // A pile of zeros may run off the top, or it would flatten the cells that have the marker.
  const tallest = Math.max(...own.subarray(1), ...all.subarray(1), own[0] / 8, all[0] / 8);
  const trace = (shares, fill, stroke) => {
    const step = canvas.width / shares.length;
    const path = new Path2D(`M0 ${canvas.height}`);
    shares.forEach((share, level) => {
      const y = Math.max(1, canvas.height * (1 - (0.96 * share) / tallest));
      path.lineTo(level * step, y);
      path.lineTo((level + 1) * step, y);
    });
    path.lineTo(canvas.width, canvas.height);
    Object.assign(context, { fillStyle: fill, strokeStyle: stroke, lineWidth: 2 });
    context.fill(path);
    context.stroke(path);
  };
  trace(all, "#d3d6dd", "#d3d6dd");
  trace(own, "#2f5fd044", "#2f5fd0");
  return canvas;
}
