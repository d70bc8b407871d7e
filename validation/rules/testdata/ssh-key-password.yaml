- name: absent
  deny: 'there is no password'
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@LOCKED@", known_hosts: "git.test @HOST@"}
- name: empty
  deny: 'there is no password'
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@LOCKED_PEM@", password: "", known_hosts: "git.test @HOST@"}
- name: wrong
  deny: 'does not decrypt'
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@LOCKED@", password: hunter22, known_hosts: "git.test @HOST@"}
- name: a line break
  deny: 'line break'
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@LOCKED_PEM@", password: "open sesame\n", known_hosts: "git.test @HOST@"}
- name: right
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@LOCKED@", password: open sesame, known_hosts: "git.test @HOST@"}
- name: not needed
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@KEY@", password: hunter22, known_hosts: "git.test @HOST@"}
- name: a huge cost
  unchecked: '2000 bcrypt rounds'
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@COSTLY@", password: hunter22, known_hosts: "git.test @HOST@"}
- name: encrypted with SOPS
  unchecked: 'SOPS'
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "ENC[AES256_GCM,data:x]", known_hosts: "git.test @HOST@"}
