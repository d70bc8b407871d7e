- name: tag and semver
  warn: 'tag wins over semver and branch'
  is: {GitRepository: {ref: {tag: v1, semver: 1.x, branch: main}}}
- name: in OCI
  warn: 'semver wins over tag'
  is: {OCIRepository: {ref: {tag: v1, semver: 1.x}}}
- name: none
  warn: 'master'
  is: {GitRepository: {ref: null}}
- name: branch and commit
  is: {GitRepository: {ref: {branch: main, commit: abcdef0123abcdef0123abcdef0123abcdef0123}}}
- name: tag and digest
  is: {OCIRepository: {ref: {tag: v1, digest: "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}}}
