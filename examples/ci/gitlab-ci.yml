# Fails a merge request on new findings, and keeps what it changes in each cluster as an artifact.
penstock:
  image: golang:1.26
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  before_script:
    - go install github.com/penstock-dev/penstock/cmd/penstock@latest
  script:
    - penstock diff . --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" -o markdown > penstock-diff.md
    - penstock check . --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" -o junit > penstock.xml || true
    # The same verdict again, for the log and the job's result.
    - penstock check . --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
  artifacts:
    when: always
    paths: [penstock-diff.md]
    reports:
      junit: penstock.xml
