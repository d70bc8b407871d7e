- name: a branch
  deny: 'pinned ref'
  is: {GitRepository: {}}
- name: latest
  deny: 'pinned ref'
  is: {OCIRepository: {ref: {tag: latest}}}
- name: a minor version
  deny: 'exact chart version'
  is: {HelmChart: {version: "1.2"}}
- name: exact
  is: {HelmRelease: {chart: {spec: {version: 1.2.3}}}}
- name: a tag
  is: {GitRepository: {ref: {tag: v1}}}
