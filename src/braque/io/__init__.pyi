from ._read import read as read
from ._read_panel import read_panel as read_panel
from ._write_geojson import write_geojson as write_geojson
from ._write_labels import write_labels as write_labels
from ._write_markers import write_markers as write_markers
