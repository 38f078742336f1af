// The embedded result, and small tools that the other files share.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const { clusters, markers } = data;
clusters.forEach((cluster, code) => (cluster.code = code));

async function unpack(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

// Each cell's cluster; one past the last cluster if it has none.
const codes = new Uint16Array(await unpack(data.codes));
// In a large table only the first cells, a sample of each cluster, have marker values.
const allValues = new Uint8Array(await unpack(data.values));
const nValued = allValues.length / markers.length;
const valuesOf = (marker) => allValues.subarray(marker * nValued, (marker + 1) * nValued);

// Builds an element. Strings become text nodes, so no name is ever read as HTML.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const span = (className, ...children) => element("span", { className }, ...children);
const swatch = (colour) => element("span", { className: "swatch", style: `background: ${colour}` });
const count = (number) => number.toLocaleString("en");
const percent = (share) => `${Number((100 * share).toPrecision(share < 0.1 ? 2 : 3))}%`;
const total = (members) => members.reduce((sum, cluster) => sum + cluster.size, 0);
const familyOf = (cluster) => (cluster.family ? clusters.filter((other) => other.family === cluster.family) : [cluster]);

// A cluster's markers, from the largest effect down.
const ranked = (cluster) => [...markers.keys()].sort((a, b) => cluster.effect_size[b] - cluster.effect_size[a]);
const tierOf = (cluster, tier) => ranked(cluster).filter((marker) => cluster.tier[marker] === tier);
