name: Compile a model with webkiln
description: Compiles a model into a browser bundle, then checks it against reference data and budgets.

inputs:
  model:
    description: The model's file.
    required: true
  output:
    description: The folder for the bundle.
    required: true
  options:
    description: More options for `webkiln compile`, separated by spaces or lines.
    default: ""
  data:
    description: A folder of test_data_set_* to check the bundle's outputs against.
    default: ""
  check-options:
    description: More options for `webkiln check`, such as budgets, separated by spaces or lines.
    default: ""
  package:
    description: >-
      webkiln's npm package, as a tarball's path or URL or any other npm specifier. By default, the one that the job has
      installed, or else the one in this action's release.
    default: ""

outputs:
  junit:
    description: The check's JUnit report, if `data` or `check-options` was given.

runs:
  using: node24
  main: packaging/action/main.mjs
