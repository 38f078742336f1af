"""Colours: distinct ones for any groups, a lasting one for each cell type, and shades of a hue for clusters."""

import colorsys
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, count

NOISE = "noise"
GREY = "#b3b3b3"
UNNAMED = {NOISE, "unclear"}

# B cells are blue, T cells red to orange and myeloid cells green to yellow, so that lineages can be read from afar.
# Stroma and the commonest myeloid cells are pale, which lets lymphoid structures stand out.
USUAL_COLOURS = {
    **dict.fromkeys(sorted(UNNAMED), GREY),
    "artefact": "#262626",
    "B cell": "#1f62d0",
    "Naive B cell": "#3f7fe8",
    "Memory B cell": "#1a4796",
    "Germinal centre B cell": "#5a5ae6",
    "Plasmablast": "#86bff5",
    "Plasma cell": "#4aa8f0",
    "Follicular dendritic cell": "#14246e",
    "T cell": "#f2847c",
    "CD4 T cell": "#d92323",
    "Naive CD4 T cell": "#f5564a",
    "Memory CD4 T cell": "#b3181e",
    "Central memory CD4 T cell": "#c93a4e",
    "Effector memory CD4 T cell": "#94200f",
    "Terminal effector CD4 T cell": "#61130d",
    "Follicular helper T cell": "#f0306a",
    "Regulatory T cell": "#7a0c2e",
    "CD8 T cell": "#ff9a1f",
    "Naive CD8 T cell": "#ffbd61",
    "Memory CD8 T cell": "#f0740f",
    "Central memory CD8 T cell": "#e08f45",
    "Effector memory CD8 T cell": "#d6570d",
    "Terminal effector CD8 T cell": "#9c6108",
    "Gamma-delta T cell": "#b85c00",
    "MAIT cell": "#d1706b",
    "NKT cell": "#d6559b",
    "NK cell": "#e040c8",
    "Innate lymphoid cell": "#b06bb0",
    "Hodgkin cell": "#0f9bd9",
    "Mononuclear phagocyte": "#8fbf4f",
    "Macrophage or monocyte": "#6cbf6c",
    "Macrophage": "#4aa85c",
    "Alveolar macrophage": "#2f9e7f",
    "Microglia": "#2b8a5e",
    "Monocyte": "#9bd68f",
    "Classical monocyte": "#82d9a0",
    "Intermediate monocyte": "#5fa882",
    "Non-classical monocyte": "#3d7a2b",
    "Dendritic cell": "#a6d629",
    "Type 1 dendritic cell": "#77a310",
    "Type 2 dendritic cell": "#c4e86b",
    "Langerhans cell": "#587310",
    "Plasmacytoid dendritic cell": "#0b5a34",
    "Granulocyte": "#eedb6a",
    "Neutrophil": "#e6cc3e",
    "Eosinophil": "#c29e14",
    "Basophil": "#b5ad4f",
    "Mast cell": "#8a8410",
    "Haematopoietic progenitor": "#4d1659",
    "Erythroid cell": "#e8a7b0",
    "Megakaryocyte or platelet": "#a8627e",
    "Endothelial cell": "#8fd8d4",
    "Lymphatic endothelial cell": "#4fbcc4",
    "Smooth muscle or fibroblast": "#8c5a44",
    "Smooth muscle cell": "#6b3d2c",
    "Pericyte": "#b0704f",
    "Fibroblast": "#c7a183",
    "Adipocyte": "#e8cfa3",
    "Cardiomyocyte": "#8f4550",
    "Skeletal muscle cell": "#a85f5f",
    "Epithelial cell": "#a98ae0",
    "Basal epithelial cell": "#7d5cbf",
    "Goblet cell": "#cfb3f2",
    "Keratinocyte": "#d9a3d0",
    "Pneumocyte": "#8f7fc9",
    "Type 1 pneumocyte": "#c2c2f5",
    "Type 2 pneumocyte": "#6f6fb8",
    "Kidney tubule cell": "#9c5fc4",
    "Hepatocyte": "#bf8fc9",
    "Acinar cell": "#aeb0e8",
    "Endocrine cell": "#c75fd9",
    "Beta cell": "#9327d6",
    "Alpha cell": "#f07ad2",
    "Delta cell": "#7d1670",
    "PP cell": "#5e45a3",
    "Podocyte": "#7a4f8f",
    "Mesothelial cell": "#d98fb3",
    "Melanocytic cell": "#6a2c9c",
    "Neuron": "#7d93c4",
    "Glial cell": "#4d9499",
    "Astrocyte": "#16656e",
    "Oligodendrocyte": "#7ab5cc",
    "Schwann cell": "#5c7f99",
}
# For other names: colours that stand apart from the usual ones and from each other.
SPARE_COLOURS = (
    *("#b8006b", "#2e7a8a", "#f5a8e5", "#00e599", "#8a5cf5", "#17a89b", "#8a5c99", "#a8b86b"),
    *("#3d1fb8", "#f55c99", "#f5b899", "#5c4c00", "#2e4c8a", "#d67af5", "#a82eb8", "#992e00"),
)

# How far shades stray from their hue, in HLS, and the lightness within which a hue can still be seen.
_HUE_REACH = 0.03
_LIGHTNESS_REACH = 0.2
_LIGHTNESS_LIMITS = (0.22, 0.82)
# Steps of irrational lengths fill the three dimensions evenly, however many are taken.
_SHADE_STEPS = (5**0.5 / 2 - 0.5, 2**0.5 - 1, 13**0.5 / 2 - 1.5)
_MAX_SHADES = 20_000


def palette(categories: Sequence[str]) -> list[str]:
    """Give each category its own colour, in order. Only noise and unclear cells are grey."""
    return [GREY if name in UNNAMED else colour for name, colour in zip(categories, distinct_colours(), strict=False)]


def distinct_colours() -> Iterator[str]:
    """Yield Glasbey's colours, and then slight variants of them without end."""
    for lap in count():
        # Each lap flips other low bits of the three channels.
        shift = sum((lap >> bit & 1) << (8 * (bit % 3) + 4 - bit // 3) for bit in range(15))
        yield from (f"#{colour ^ shift:06x}" for colour in _glasbey())


def with_types(known: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    """Add a colour for each new type, which depends on the other types only if they have taken it.

    New names choose in sorted order. Each takes the first colour that is free: its usual one; the spare colours, in a
    circle from the CRC-32 of its UTF-8 text; the distinct colours. The report's script follows the same rule.
    """
    colours = dict(known)
    taken = set(known.values()) - {GREY}
    further = distinct_colours()
    for name in sorted(set(names) - known.keys()):
        usual = [USUAL_COLOURS[name]] if name in USUAL_COLOURS else []
        start = zlib.crc32(name.encode(errors="replace")) % len(SPARE_COLOURS)
        colours[name] = first_free(chain(usual, SPARE_COLOURS[start:], SPARE_COLOURS[:start], further), taken)
        taken |= {colours[name]} - {GREY}
    return colours


def first_free(colours: Iterator[str], taken: Collection[str]) -> str:
    """Advance to the next colour that is not taken."""
    return next(colour for colour in colours if colour not in taken)


def shades(colour: str) -> Iterator[str]:
    """Yield a colour, and then others of its hue without end. The first few differ most."""
    yield colour
    hue, lightness, saturation = colorsys.rgb_to_hls(*_channels(colour))
    darkest, lightest = _LIGHTNESS_LIMITS
    lightness = min(max(lightness, darkest), lightest)
    low = max(lightness - _LIGHTNESS_REACH, darkest)
    high = min(lightness + _LIGHTNESS_REACH, lightest)
    for index in range(1, _MAX_SHADES):
        across_lightness, across_hue, across_saturation = ((0.5 + index * step) % 1 for step in _SHADE_STEPS)
        yield _hex(
            colorsys.hls_to_rgb(
                (hue + _HUE_REACH * (2 * across_hue - 1)) % 1,
                low + (high - low) * across_lightness,
                min(max(saturation, 0.2) * (0.7 + 0.45 * across_saturation), 1),
            )
        )
    yield from distinct_colours()


def muted(colour: str) -> str:
    """Return a pale, dull colour of the same hue."""
    hue = colorsys.rgb_to_hls(*_channels(colour))[0]
    return _hex(colorsys.hls_to_rgb(hue, 0.72, 0.25))


def _channels(colour: str) -> list[float]:
    return [channel / 255 for channel in bytes.fromhex(colour[1:])]


def _hex(channels: Iterable[float]) -> str:
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


@cache
def _glasbey() -> list[int]:
    """Return Glasbey's colours, less those that would pass for grey or vanish on white."""
    import colorcet

    channels = (bytes.fromhex(colour[1:]) for colour in colorcet.b_glasbey_category10)
    return [int.from_bytes(rgb) for rgb in channels if max(rgb) - min(rgb) > 50 and sum(rgb) < 620]
