- name: a source
  deny: 'spec.verify'
  is: {GitRepository: {}}
- name: a chart
  deny: 'spec.chart.spec.verify'
  is: {HelmRelease: {}}
- name: verified
  is: {OCIRepository: {verify: {provider: cosign}}}
