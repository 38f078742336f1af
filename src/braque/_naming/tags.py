"""What stands beside a marker in a heading: its dye, metal, clone or channel, and the words for what was measured."""

import re

# The masses of each element that a mass cytometer can record.
_MASSES = """As 75-75 Ar 76-80 ArAr 76-80 Kr 78-86 Sr 84-88 Y 89-89 Zr 90-96 Nb 93-93 Mo 92-100 Ru 96-104 Rh 103-103
Pd 102-110 Ag 107-109 In 113-115 Sn 112-124 Sb 121-123 Te 120-130 I 127-127 Xe 124-136 Cs 133-133 Ba 130-138
La 138-139 Ce 136-142 Pr 141-141 Nd 142-150 Sm 144-154 Eu 151-153 Gd 152-160 Tb 159-159 Dy 156-164 Ho 165-165
Er 162-170 Tm 169-169 Yb 168-176 Lu 175-176 Hf 174-180 Ta 180-181 W 180-186 Re 185-187 Os 184-192 Ir 191-193
Pt 190-198 Au 197-197 Hg 196-204 Tl 203-205 Pb 204-208 Bi 209-209""".split()


def _isotopes(element: str, span: str) -> str:
    lightest, heaviest = map(int, span.split("-"))
    mass = f"(?:{'|'.join(map(str, range(lightest, heaviest + 1)))})"
    # With a gap between the two, the case must be the element's: ER 170 is a receptor.
    return rf"{element}{mass}|x?{mass}{element}|(?-i:{element}[-_ (]{mass}|{mass}[-_ ]{element})"


# Cadmium is written like CD markers, and like mouse genes such as Cd112 unless there is more to the heading.
_CD = "(?:106|108|11[0-46])"
_CADMIUM = rf"x?{_CD}cd|cd{_CD}(?=\)?d[id])|(?-i:(?<=.)Cd{_CD}|Cd{_CD}(?=.))"
_ISOTOPE = "|".join([*map(_isotopes, _MASSES[::2], _MASSES[1::2], strict=True), _CADMIUM])
_METAL = rf"(?:\d{{2,3}}[(.])?(?:{_ISOTOPE})(?:[).]?d[id])?"

_GAP = r"[-_ ./]?"
_WAVELENGTH = r"(?:3[4-9]|[4-7]\d|8[0-5])\d"
_DYE_FAMILIES = (
    "a|af|alexa(?:_fluor)?|ax|atto|opal(?:_polaris)?|polaris|argo(?:_fluor)?|b|bb|buv|bv|byg|ry|rb|[gruvy]|yg|uv|vl|sb[buvy]*"
    "|(?:e|c|nova|i|red|violet)_fluor(?:_(?:[bvry]|yg|byg|uv|blue|yellow|red))?|ef|e|cf|dy(?:_light)?|dl|q_dot|qd|vio"
    "|vio_bright(?:_[bvr])?|(?:super|star)_bright(?:_[a-z]+)?|spark(?:_[a-z]+)?|brilliant_(?:ultra_)?(?:violet|blue)"
    "|real_(?:blue|yellow)|fire|dazzle|horizon_v|ir_dye|cora_lite|tsa|violet|blue|red|yellow|green"
).replace("_", _GAP)
_DYE_NAMES = (
    r"fitc|tritc|r?pe|apc|per_cp|ecd|p?cy_\d(?:_5)?|cyanine_\d(?:\.5)?|pc\d(?:\.5)?|aa7[05]0|te?x(?:as)?_red|txr"
    "|pac(?:ific)?_(?:blue|orange|green)|pb(?:450)?|k(?:rome)?_o(?:range|525)|kro?r|kro|am_cyan|vio_(?:blue|green|bright)"
    "|yel|grn|yg|uv|(?:far_)?red|green|blue|violet|yellow|rhodamine|coumarin|biotin|bio|pur(?:ified)?|streptavidin"
).replace("_", _GAP)
_ONE_DYE = rf"(?:{_DYE_FAMILIES}){_GAP}{_WAVELENGTH}|{_DYE_NAMES}"
_DYE = rf"(?:{_ONE_DYE})(?:{_GAP}(?:{_ONE_DYE}|h7|dazzle|fire))?(?: \( ?{_WAVELENGTH} ?\))?"
_FILTER = rf"{_WAVELENGTH}(?:[/_]\d\d(?: ?nm)?| ?nm|(?=-[ahw]\b))"
_DETECTOR = rf"fl_?\d+|[vbyr]l\d|(?:uv|yg|imgb|[vbyr])\d{{0,2}}(?: \(\d+\))?(?=-[ahw]\b)|{_WAVELENGTH}ch\d+"
_PULSE = r"(?:(?:[-_.](?:[ahw]|t(?!.?bet))|[-_ .]+(?:area|height|width|int|peak|tof|h?lin|h?log))(?![^\W_]))*"
_ANTIBODY = (
    r"rea[lf]?\d+|total_seq(?:_[abcd])?|ab_seq|pabo|a(?:hs|mm)\d{4}|adt|anti(?:_(?:human|mouse|hu|ms))?|hums"
    r"|[a\N{GREEK SMALL LETTER ALPHA}](?=-cd\d)"
).replace("_", _GAP)
_CLONE = r"clone[-_ :]?[^\W_]+(?:[./][^\W_]+)?"
_DILUTION = r"1 ?(?::|in|to) ?\d{2,5}|\d{2,5}(?:x|ms)"
_CHANNEL = (
    r"ch\d+cyc?\d+|cyc?\d+ch\d+|(?:cyc(?:le)?|round|ch(?:an|annel|a)?|dye|img(?==))[-_ .=]?\d+|channel[-_ .][a-z]"
    r"|(?<=\()c\d+(?=\))"
)
# This says that an intensity is less its background, not that it is one.
CORRECTION = re.compile(
    r"(?:af|bk?gd?|background|autofluo[a-z]*)[-_ .]?(?:sub(?:tracted)?|removed|corr(?:ected)?)(?![^\W_])", re.IGNORECASE
)

TAG = re.compile(
    rf"(?:(?P<metal>{_METAL})|(?:(?:fj)?comp[-_.])?(?P<dye>{_DYE}|{_DETECTOR}|{_FILTER})(?P<pulse>{_PULSE})"
    rf"|(?P<antibody>{_ANTIBODY}|{_CLONE}|{_DILUTION})|(?P<channel>{_CHANNEL}))(?![^\W_])",
    re.IGNORECASE,
)
# The species, the side of the membrane or the channel, written right before a marker: hCD45, cyCD79a, ChB220.
PREFIX = re.compile(r"(?:[hH]u?|[mM][su]?|a|cyt?|[sm]m|s|nu|ic|[cC]h)(?=[A-Z])")

COMPARTMENTS = {
    **dict.fromkeys(["cell", "cells"], "cell"),
    **dict.fromkeys(["nucleus", "nuclear", "nuclei", "nuc"], "nucleus"),
    **dict.fromkeys(["cytoplasm", "cytoplasmic", "cyto", "cyt", "cytosol", "perinuclear", "perinuc"], "cytoplasm"),
    **dict.fromkeys(["membrane", "memb", "mem"], "membrane"),
}
STATISTICS = {
    **dict.fromkeys(["mean", "average", "avg", "mfi"], "mean"),
    **{word: word for word in "median min max minimum maximum sum total integrated range variance var mad".split()},
    **{word: word for word in "std stdev stddev sd dev cv mode skewness kurtosis gini".split()},
    **{word: word for word in "percentile quantile quartile contrast dissimilarity energy correlation".split()},
}
INTENSITY_WORDS = frozenset(["intensity", "intensities", "od", "expression", "exp", "signal"])
# These leave a measurement what it is.
NEUTRAL_WORDS = INTENSITY_WORDS | {"entire", "whole", "mask", "of", "raw", "channel", "compensated"}
_VARIANTS = """ring edge upper lower asinh arcsinh log log2 log10 log1p zscore norm normalized normalised scaled
corrected""".split()
MEASUREMENT_WORDS = frozenset([*COMPARTMENTS, *STATISTICS, *NEUTRAL_WORDS, *_VARIANTS])
