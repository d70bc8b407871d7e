- name: scp style
  deny: 'write ssh://git@git.test/team/app'
  is: {GitRepository: {url: "ssh://git@git.test:team/app"}}
- name: no host
  deny: 'no host'
  is: {GitRepository: {url: "https:///app"}}
- name: a tag
  deny: 'spec.ref.tag: v1'
  is: {OCIRepository: {url: "oci://registry.test/app:v1"}}
- name: type and scheme
  deny: 'set spec.type: oci'
  is: {HelmRepository: {url: "oci://registry.test"}}
- name: a port
  is: {OCIRepository: {url: "oci://registry.test:5000/app"}}
