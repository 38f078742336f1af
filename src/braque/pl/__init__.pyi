from ._batches import batches as batches
from ._leading_components import leading_components as leading_components
from ._memberships import memberships as memberships
from ._miso import miso as miso
from ._tiers_spatial import tiers_spatial as tiers_spatial
