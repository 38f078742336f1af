from ._arcsinh import arcsinh as arcsinh
from ._correct_batches import correct_batches as correct_batches
from ._lognormal_shrinkage import lognormal_shrinkage as lognormal_shrinkage
