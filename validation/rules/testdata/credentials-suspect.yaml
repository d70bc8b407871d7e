- name: no known key
  warn: 'no key is one'
  is: {GitRepository: {secretRef: {name: app}}}
  with:
    - Secret: {token: hunter22}
- name: SSH keys for HTTPS
  warn: 'SSH key'
  is: {GitRepository: {secretRef: {name: app}}}
  with:
    - Secret: {identity: "@KEY@", known_hosts: "git.test @HOST@"}
- name: a line break
  warn: 'password ends'
  is: {HelmRepository: {secretRef: {name: app}}}
  with:
    - Secret: {username: me, password: "hunter22\n"}
- name: plain HTTP
  warn: 'unencrypted'
  is: {GitRepository: {url: "http://git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {username: me, password: hunter22}
- name: in the URL
  warn: 'URL holds a password'
  is: {GitRepository: {url: "https://me:pw@git.test/app"}}
- name: the wrong type
  warn: 'type is not'
  is: {OCIRepository: {secretRef: {name: app}}}
  with:
    - Secret: {username: me, password: hunter22}
- name: the wrong host
  warn: 'no entry for registry.test'
  is: {OCIRepository: {secretRef: {name: app}}}
  with:
    - Secret: {_: {type: kubernetes.io/dockerconfigjson}, .dockerconfigjson: '{"auths":{"other.test":{}}}'}
- name: the right host
  is: {OCIRepository: {secretRef: {name: app}}}
  with:
    - Secret: {_: {type: kubernetes.io/dockerconfigjson}, .dockerconfigjson: '{"auths":{"https://registry.test/v1/":{}}}'}
- name: a login for OCI charts
  is: {HelmRepository: {type: oci, url: "oci://registry.test", secretRef: {name: app}}}
  with:
    - Secret: {username: me, password: hunter22}
