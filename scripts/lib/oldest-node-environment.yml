# The oldest Node that package.json allows, on which the tests try the npm package.
name: webkiln-oldest-node
channels:
  - conda-forge
dependencies:
  - nodejs 20.19.*
