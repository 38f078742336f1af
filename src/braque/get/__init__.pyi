from ._clusters import clusters as clusters
from ._markers import markers as markers
from ._panel import panel as panel
from ._rules import rules as rules
