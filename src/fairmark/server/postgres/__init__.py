"""A database back end for Django, which looks for the module `base`."""
