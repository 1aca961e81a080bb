"""Merging several runs into one."""
