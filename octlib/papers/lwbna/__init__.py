"""Sharma et al. 2022: a small U-Net for the foveal avascular zone."""
