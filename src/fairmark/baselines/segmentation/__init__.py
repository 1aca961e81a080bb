"""Multi-atlas segmentation, and the fusion of several label maps into one."""
