- name: no username
  deny: 'no username'
  is: {GitRepository: {secretRef: {name: app}}}
  with:
    - Secret: {password: hunter22}
- name: a token and URL credentials
  deny: 'URL has credentials'
  is: {GitRepository: {url: "https://me@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {bearerToken: hunter22}
- name: a token with a line break
  deny: 'line break'
  is: {GitRepository: {secretRef: {name: app}}}
  with:
    - Secret: {bearerToken: "hunter22\n"}
- name: half a Helm login
  deny: 'no password'
  is: {HelmRepository: {secretRef: {name: app}}}
  with:
    - Secret: {username: me}
- name: the username in the URL
  is: {GitRepository: {url: "https://me@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {password: hunter22}
