- name: public
  deny: 'public key'
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@PUBLIC@", known_hosts: "git.test @HOST@"}
- name: one line
  deny: 'lost its line breaks'
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@ONE_LINE@", known_hosts: "git.test @HOST@"}
- name: escaped
  deny: 'two characters'
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@ESCAPED@", known_hosts: "git.test @HOST@"}
- name: base64 twice
  deny: 'twice'
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@BASE64@", known_hosts: "git.test @HOST@"}
- name: PuTTY
  deny: 'puttygen'
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "PuTTY-User-Key-File-3: ssh-ed25519", known_hosts: "git.test @HOST@"}
- name: PKCS8
  deny: 'PKCS#8'
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@PKCS8@", known_hosts: "git.test @HOST@"}
- name: an EC key in PEM
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@CERT_KEY@", known_hosts: "git.test @HOST@"}
