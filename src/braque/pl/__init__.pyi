from ._tiers_spatial import tiers_spatial as tiers_spatial
