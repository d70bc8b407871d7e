- name: absent
  deny: 'ssh-keyscan git.test'
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@KEY@"}
- name: a malformed line
  deny: 'line 2'
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@KEY@", known_hosts: "git.test @HOST@\nnonsense"}
- name: another port
  deny: 'ssh-keyscan -p 2222 git.test'
  is: {GitRepository: {url: "ssh://git@git.test:2222/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@KEY@", known_hosts: "git.test @HOST@"}
- name: hashed
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@KEY@", known_hosts: "@HASHED@ @HOST@"}
- name: wildcard, listed, commented and CRLF
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@KEY@", known_hosts: "# hosts\r\nother,*.test @HOST@ note\r\n"}
- name: an authority
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@KEY@", known_hosts: "@cert-authority *.test @HOST@"}
