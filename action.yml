name: Penstock check
description: Render each Flux cluster of a repository, and annotate the lines that the cluster would refuse.
inputs:
  path:
    description: The repository, or one entry point in it.
    default: .
  base:
    description: Fail only on findings that are new since this revision. The checkout must hold it.
    default: ""
  strict:
    description: Fail on warnings too.
    default: "false"
  fetch:
    description: Use the network for charts, other repositories and remote bases.
    default: "false"
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version: "1.26"
        cache: false
    - shell: bash
      run: cd "$GITHUB_ACTION_PATH" && go install ./cmd/penstock
    # Inputs reach the script as variables, so that none is read as shell code.
    - shell: bash
      env:
        CHECK_PATH: ${{ inputs.path }}
        BASE: ${{ inputs.base }}
        STRICT: ${{ inputs.strict }}
        FETCH: ${{ inputs.fetch }}
      run: penstock check -o github --base="$BASE" --strict="$STRICT" --fetch="$FETCH" -- "$CHECK_PATH"
