version: "2"

run:
  timeout: 10m

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions:
        # A terminal or a closed pipe leaves nowhere to report the failure.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        implementations:
          files: ["$all", "!$test", "!**/internal/app/**", "!**/inbox/postgres/**", "!**/inbox/sqlite/**", "!**/loadtest/**"]
          deny:
            - { pkg: github.com/belfry-gateway/belfry/inbox/postgres, desc: &only-app only internal/app names implementations }
            - { pkg: github.com/belfry-gateway/belfry/inbox/sqlite, desc: *only-app }
            - { pkg: github.com/belfry-gateway/belfry/fanout/local, desc: *only-app }
            - { pkg: github.com/belfry-gateway/belfry/fanout/redis, desc: *only-app }
            - { pkg: github.com/belfry-gateway/belfry/presence/local, desc: *only-app }
            - { pkg: github.com/belfry-gateway/belfry/presence/redis, desc: *only-app }
            - { pkg: github.com/belfry-gateway/belfry/source/amqp, desc: *only-app }
            - { pkg: github.com/belfry-gateway/belfry/source/cdc, desc: *only-app }
            - { pkg: github.com/belfry-gateway/belfry/source/jetstream, desc: *only-app }
            - { pkg: github.com/belfry-gateway/belfry/source/kafka, desc: *only-app }
            - { pkg: github.com/belfry-gateway/belfry/source/sqs, desc: *only-app }
            - { pkg: github.com/belfry-gateway/belfry/source/outbox, desc: *only-app }
            - { pkg: github.com/belfry-gateway/belfry/source/redisstream, desc: *only-app }
        core:
          files: ["**/conn/**", "**/fanout/**", "**/inbox/**", "**/presence/**", "**/source/**", "!**/biz/**", "!$test"]
          deny:
            - { pkg: github.com/belfry-gateway/belfry/biz, desc: &core the core packages know nothing of use cases or routing }
            - { pkg: github.com/belfry-gateway/belfry/router_gen, desc: *core }
            - { pkg: github.com/belfry-gateway/belfry/internal/app, desc: *core }
            - { pkg: github.com/cloudwego/hertz, desc: *core }
        drivers:
          files: ["**/conn/**", "**/biz/**", "!$test"]
          deny:
            - { pkg: database/sql, desc: &drivers storage is reached through interfaces }
            - { pkg: github.com/jackc/pgx, desc: *drivers }
            - { pkg: github.com/redis/go-redis, desc: *drivers }
            - { pkg: github.com/riverqueue/river, desc: *drivers }
            - { pkg: modernc.org/sqlite, desc: *drivers }
        tokens:
          files: ["**/conn/**", "!$test"]
          deny:
            - { pkg: github.com/golang-jwt, desc: conn is handed identities and never sees a token's format }
        clients:
          files: ["**/router_gen/model/**", "**/sdk/go/**", "!$test"]
          deny:
            - { pkg: github.com/cloudwego/hertz, desc: clients must not pull in the server's framework }
        test-servers:
          files: ["$all", "!$test", "!**/e2e/**", "!**/loadtest/**", "!**/*test/**", "!**/internal/testkit/**"]
          deny:
            - { pkg: github.com/belfry-gateway/belfry/internal/testkit, desc: "the test packages stay out of the product" }
  exclusions:
    generated: strict
    rules:
      # Where a failed Close could lose data, the code checks it; elsewhere
      # nothing is left to do about one.
      - linters: [errcheck]
        text: "Error return value of `.*Close(Now)?` is not checked"

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
