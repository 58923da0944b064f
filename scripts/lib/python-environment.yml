# For the virtual environment of the references, and for the scripts that are written in Python.
name: webkiln-python
channels:
  - conda-forge
dependencies:
  - python=3.11
