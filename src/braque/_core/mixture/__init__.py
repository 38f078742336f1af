"""A 1D Gaussian mixture, fitted on a histogram, that cuts a marker into ordered intervals."""
