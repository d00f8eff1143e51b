# The generator has no Hertz target, so its Gin templates are replaced.
package: router
output: ../router_gen/router.gen.go
generate:
  gin-server: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  user-templates:
    imports.tmpl: templates/imports.tmpl
    server-interface.tmpl: templates/interface.tmpl
    gin/gin-wrappers.tmpl: templates/bindings.tmpl
    gin/gin-register.tmpl: templates/routes.tmpl
