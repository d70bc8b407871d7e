- name: a scheme
  deny: 'write s3.test:9000, and set spec.insecure'
  is: {Bucket: {endpoint: "http://s3.test:9000"}}
- name: a path
  deny: 'has a path'
  is: {Bucket: {provider: aws, endpoint: s3.test/app}}
- name: other key names
  deny: 'secretkey is missing'
  is: {Bucket: {secretRef: {name: app}}}
  with:
    - Secret: {accesskey: me, secretKey: hunter22}
- name: no Secret
  is: {Bucket: {}}
- name: Azure has a scheme
  is: {Bucket: {provider: azure, endpoint: "https://blob.test"}}
