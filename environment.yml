# From the repository's root: conda env create -f environment.yml
# The dependencies are in pyproject.toml, and their tested versions in constraints.txt.
name: octlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[lab]
