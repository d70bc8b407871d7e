- name: another key
  deny: 'its own key'
  is: {OCIRepository: {certSecretRef: {name: app}}}
  with:
    - Secret: {tls.crt: "@CERT@", tls.key: "@OTHER_KEY@"}
- name: not PEM
  deny: 'caFile holds no PEM'
  is: {HelmRepository: {certSecretRef: {name: app}}}
  with:
    - Secret: {caFile: nonsense}
- name: not PEM, for Git
  warn: 'ca.crt holds no PEM'
  is: {GitRepository: {secretRef: {name: app}}}
  with:
    - Secret: {ca.crt: nonsense}
- name: expired
  warn: 'expired'
  is: {Bucket: {certSecretRef: {name: app}}}
  with:
    - Secret: {ca.crt: "@EXPIRED@"}
- name: sound
  is: {Bucket: {certSecretRef: {name: app}}}
  with:
    - Secret: {ca.crt: "@EXPIRED@@CERT@", tls.crt: "@CERT@", tls.key: "@CERT_KEY@"}
