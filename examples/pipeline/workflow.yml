# Copy this to .github/workflows/ in the repository that holds your model.
name: Model

on: [push, pull_request]

permissions:
  contents: read

jobs:
  model:
    # Or macos-latest, or windows-latest.
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - id: model
        # Name the repository that you take webkiln from, and one of its releases. If it has none, see docs/ci.md.
        uses: OWNER/webkiln@v0.1.0
        with:
          model: model/model.onnx
          output: site/model
          options: --weights f16
          data: model
          check-options: --backend wasm,js --atol 0.01 --max-download 25MB
      - uses: actions/upload-artifact@v4
        with:
          name: bundle
          path: site/model
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.model.outputs.junit }}
        with:
          name: report
          path: ${{ steps.model.outputs.junit }}
