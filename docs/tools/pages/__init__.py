"""One module for each generated page of the manual."""
