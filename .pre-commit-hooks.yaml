- id: penstock-check
  name: penstock check
  description: Render each Flux cluster of this repository, and judge it with the gate's rules.
  entry: penstock check .
  language: golang
  # A file by itself says little, and deleting one can break a build.
  pass_filenames: false
  always_run: true
