# Paths start at idl/, where the generator runs.
package: api
output: ../sdk/go/internal/api/api.gen.go
generate:
  models: true
  client: true
compatibility:
  always-prefix-enum-values: true
output-options:
  skip-prune: true
  name-normalizer: ToCamelCaseWithInitialisms
  exclude-tags: [probe, link]
  # It is written by hand, since it stands for a list of steps too.
  exclude-schemas: [Escalation]
  exclude-operation-ids: [StreamWebSocket, Poll]
  prefer-skip-optional-pointer: true
  prefer-skip-optional-pointer-with-omitzero: true
  user-templates:
    # Replies are read in one place, with their retries, so this part is empty.
    client-with-responses.tmpl: |
      {{/* unused */}}
      {{""}}
