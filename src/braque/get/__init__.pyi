from ._markers import markers as markers
