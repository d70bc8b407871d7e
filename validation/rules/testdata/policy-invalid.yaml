- name: a slip
  deny: 'did you mean url-invalid?'
  is: {GatePolicy: {rules: {url-invaild: warn}}}
- name: a short form
  deny: 'did you mean interval-shorter-than-timeout?'
  is: {GatePolicy: {exemptions: [{rules: [interval-timeout], reason: x}]}}
- name: an action
  deny: 'not an action'
  is: {GatePolicy: {rules: {url-invalid: allow}}}
- name: a URL for a host
  deny: 'not a host'
  is: {GatePolicy: {allowedSourceHosts: ["https://git.test"]}}
- name: expired
  warn: 'expired'
  is: {GatePolicy: {exemptions: [{rules: [schema], reason: x, expires: "2020-01-01"}]}}
- name: off, unquoted
  is: {GatePolicy: {rules: {url-invalid: off}}}
