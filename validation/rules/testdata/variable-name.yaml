- name: a dash
  deny: 'node_pool'
  is: {Kustomization: {postBuild: {substitute: {node-pool: a}}}}
- name: legal
  is: {Kustomization: {postBuild: {substitute: {_pool2: a}}}}
