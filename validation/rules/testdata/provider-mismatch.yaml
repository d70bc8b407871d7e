- name: no Secret
  deny: 'none is named'
  is: {GitRepository: {provider: github}}
- name: a token
  deny: 'no githubAppPrivateKey'
  is: {GitRepository: {provider: github, secretRef: {name: app}}}
  with:
    - Secret: {username: me, password: hunter22}
- name: no provider
  deny: 'set spec.provider: github'
  is: {GitRepository: {secretRef: {name: app}}}
  with:
    - Secret: {githubAppID: "1"}
- name: an App
  is: {GitRepository: {provider: github, secretRef: {name: app}}}
  with:
    - Secret: {githubAppID: "1", githubAppPrivateKey: "@CERT_KEY@"}
