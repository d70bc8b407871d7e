- name: a skipped name
  deny: 'rename the entry to age.agekey'
  is: {Kustomization: {decryption: {provider: sops, secretRef: {name: app}}}}
  with:
    - Secret: {age.key: hunter22}
- name: beside a good name
  is: {Kustomization: {decryption: {provider: sops, secretRef: {name: app}}}}
  with:
    - Secret: {age.key: hunter22, a.agekey: hunter22}
- name: no secretRef
  is: {Kustomization: {decryption: {provider: sops}}}
