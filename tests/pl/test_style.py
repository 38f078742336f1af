import matplotlib as mpl
import matplotlib.pyplot as plt

import braque as bq


def test_a_plot_restores_the_users_style_but_not_what_the_backend_set(node, monkeypatch):
    def figure(*arguments, make=plt.figure, **options):
        # A notebook's backend does this when the first figure loads it.
        mpl.interactive(True)
        return make(*arguments, **options)

    monkeypatch.setattr(plt, "figure", figure)
    with mpl.rc_context({"font.size": 20, "interactive": False}):
        title = bq.pl.spatial(node, "label", show=False).axes[0].title
        assert (title.get_fontsize(), mpl.rcParams["font.size"], mpl.is_interactive()) == (9, 20, True)
