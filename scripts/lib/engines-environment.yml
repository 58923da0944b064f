name: webkiln-engines
channels:
  - conda-forge
dependencies:
  - glslang
  - qemu-execve-aarch64
