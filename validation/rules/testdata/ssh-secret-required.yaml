- name: no secretRef
  deny: 'none is named'
  is: {GitRepository: {url: "ssh://git@git.test/app"}}
- name: another key name
  deny: 'rename the entry ssh-privatekey'
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {ssh-privatekey: "@KEY@", known_hosts: "git.test @HOST@"}
- name: an HTTPS Secret
  deny: 'only over HTTPS'
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {username: git, password: hunter22}
- name: no Secret yet
  warn: 'does not exist yet'
  is: {GitRepository: {url: "ssh://git@git.test/app", secretRef: {name: app}}}
- name: no user and no identity.pub
  is: {GitRepository: {url: "ssh://git.test/app", secretRef: {name: app}}}
  with:
    - Secret: {identity: "@KEY@", known_hosts: "git.test @HOST@"}
