"""Arrays in, arrays out: nothing here knows of AnnData or plots."""
