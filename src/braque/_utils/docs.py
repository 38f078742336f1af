"""Descriptions of the parameters that many public functions share."""

import re
from collections.abc import Callable
from typing import Any

_SHARED = {
    "adata": "Annotated data matrix of cells x markers.",
    "mask_obs": "The cells to use: a boolean array, or the name of a boolean column of `obs`.",
    "sample_key": 'The column of `obs` that names each cell\'s image or file; by default `"sample"` if present.',
    "random_state": "Random seed.",
    "progress": "Whether to show a progress bar. By default a terminal or notebook gets one after two seconds.",
    "copy": "Return a new AnnData and leave the input unchanged.",
    "ax": "The axes to draw on; by default a new figure.",
    "show": "Whether to show the figure; by default only if it is neither saved nor drawn on given axes.",
    "save": "A file to save the figure to. Its extension sets the format.",
}


def shared_docs[Function: Callable[..., Any]](function: Function) -> Function:
    """Expand each line such as `{copy}` in a docstring into that parameter's name and description."""

    def entry(line: re.Match[str]) -> str:
        indent, name = line.groups()
        return f"{indent}{name}\n{indent}    {_SHARED[name]}"

    function.__doc__ = re.sub(r"^( *)\{(\w+)\}$", entry, function.__doc__ or "", flags=re.MULTILINE)
    return function
