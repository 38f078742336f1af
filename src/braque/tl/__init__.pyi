from ._cluster import cluster as cluster
from ._embed import embed as embed
from ._rank_markers_effect_size import rank_markers_effect_size as rank_markers_effect_size
