// The linked maps: which cells stand out on them, and in what colours.

const PALE = "#dadde3";
const GREY = "#b3b3b3";
const RAMP = ["#e9ebee", "#fbd97a", "#f0793a", "#b81d55", "#3b0f70"];

const channels = (hex) => [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16));
const asPixel = ([red, green, blue]) => (0xff000000 | (blue << 16) | (green << 8) | red) >>> 0;
const rampPixels = Uint32Array.from({ length: data.levels }, (_, level) => {
  const position = ((level + 0.5) / data.levels) * (RAMP.length - 1);
  const [from, to] = [RAMP[Math.floor(position)], RAMP[Math.ceil(position)]].map(channels);
  return asPixel(from.map((value, channel) => value + (to[channel] - value) * (position % 1)));
});

const everyCell = new Uint32Array(codes.length).map((_, cell) => cell);
const paleLayer = { cells: everyCell, colours: new Uint32Array(codes.length).fill(asPixel(channels(PALE))) };
const cellColours = new Uint32Array(codes.length);
const maps = [];
// A type keeps its colour while others are named.
const typeColours = new Map([[UNCLEAR, GREY]]);

async function addMaps(pick, brush) {
  for (const view of data.maps) {
    maps.push(new CellMap(view, new Uint16Array(await unpack(view.positions)), { hover, pick, brush }));
  }
  $("maps").append(...maps.map((map) => map.node));
  $("maps").hidden = $("map-tools").hidden = !maps.length;
  const byName = [...markers.keys()].sort((a, b) => markers[a].name.localeCompare(markers[b].name, "en", { numeric: true }));
  $("colour").append(
    ...["cluster", ...(clusters.some((cluster) => cluster.family) ? ["family"] : []), "type"].map((by) => new Option(by)),
    element("optgroup", { label: "Marker" }, ...byName.map((marker) => new Option(markers[marker].name, marker))),
  );
}

function hover(cell, event) {
  const cluster = clusters[codes[cell]];
  for (const map of maps) map.point(cell);
  $("tooltip").hidden = !cluster;
  if (!cluster) return;
  $("tooltip").textContent = `${cluster.id} · ${labelOf(cluster)}`;
  const left = Math.min(event.clientX + 14, innerWidth - $("tooltip").offsetWidth - 4);
  $("tooltip").style = `left: ${left}px; top: ${event.clientY + 14}px; white-space: nowrap`;
}

function typeColour(cluster) {
  const type = typeOf(cluster);
  if (!typeColours.has(type)) typeColours.set(type, data.palette[(typeColours.size - 1) % data.palette.length]);
  return typeColours.get(type);
}

// Each of these fills in the cells' colours and the legend, and returns how many of the first cells have a colour.
function colourByGroup(by) {
  const colourOf = { cluster: (c) => c.colour, family: (c) => c.familyColour, type: typeColour }[by];
  const pixels = Uint32Array.from([...clusters.map(colourOf), PALE], (hex) => asPixel(channels(hex)));
  for (let cell = 0; cell < codes.length; cell++) cellColours[cell] = pixels[codes[cell]];
  const entries = new Map(by === "type" ? clusters.map((cluster) => [shortLabelOf(cluster), typeColour(cluster)]) : []);
  $("legend").replaceChildren(...[...entries].map(([label, colour]) => span("", swatch(colour), ` ${label}`)));
  return codes.length;
}

function colourByMarker(marker) {
  const values = valuesOf(marker);
  for (let cell = 0; cell < nValued; cell++) cellColours[cell] = rampPixels[values[cell]];
  const [low, high] = data.ranges[marker].map((value) => count(Number(value.toPrecision(2))));
  const ramp = element("span", { className: "ramp", style: `background: linear-gradient(to right, ${RAMP})` });
  $("legend").replaceChildren(low, ramp, high, span("muted", markers[marker].meaning));
  return nValued;
}

function cellsWhere(holds, nCells) {
  const cells = new Uint32Array(nCells);
  let found = 0;
  for (let cell = 0; cell < nCells; cell++) if (holds(cell)) cells[found++] = cell;
  return cells.subarray(0, found);
}

// `standsOut` tests a cell; without it, all are coloured.
function paintMaps(standsOut) {
  const by = $("colour").value;
  const nColoured = markers[by] ? colourByMarker(Number(by)) : colourByGroup(by);
  const cells = standsOut ? cellsWhere(standsOut, nColoured) : everyCell.subarray(0, nColoured);
  const top = { cells, colours: cellColours, standOut: cells.length < codes.length };
  for (const map of maps) map.show(top.standOut ? [paleLayer, top] : [top]);
  const nAll = Math.max(data.labelled, markers[by] ? 0 : data.nCells);
  $("coverage").textContent = nColoured < nAll ? `Showing a sample: ${count(nColoured)} of ${count(nAll)} cells` : "";
}
