"""A reproducible Jupyter companion to papers on deep learning for retinal OCT."""
