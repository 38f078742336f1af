"""Sphinx's settings."""

import shutil
from pathlib import Path

project = "braque"
author = copyright = "The braque developers"
extensions = ["myst_nb", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
exclude_patterns = ["_build", "jupyter_execute"]
html_theme = "furo"
html_title = "braque"
html_static_path = ["_static"]
html_css_files = ["style.css"]

default_role = "literal"
autodoc_typehints = "none"
napoleon_google_docstring = False
# As plain prose: numpydoc would take its first line for a type.
napoleon_custom_sections = ["Returns"]
myst_heading_anchors = 3

nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 900
nb_output_stderr = "remove"

# Sphinx reads only below this folder.
shutil.copytree(Path(__file__).parents[1] / "notebooks", Path(__file__).with_name("notebooks"), dirs_exist_ok=True)
