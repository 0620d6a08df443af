version: "2"
run:
  build-tags: [integration]
linters:
  default: standard
  enable: [depguard, errorlint, misspell, revive, unconvert]
  settings:
    misspell:
      locale: ""
    depguard:
      # One rule for each row of the layout in docs/architecture.md. A rule allows its own
      # directory and those below it in that table, and denies the rest of the module.
      rules:
        cmd:
          files: ["${config-path}/cmd/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/unskew/unskew/cmd
            - github.com/unskew/unskew/clients
            - github.com/unskew/unskew/server
            - github.com/unskew/unskew/proto
            - github.com/unskew/unskew/internal
          deny: &module
            - pkg: github.com/unskew/unskew
        clients:
          files: ["${config-path}/clients/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/unskew/unskew/proto
          deny: *module
        server:
          files: ["${config-path}/server/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/unskew/unskew/server
            - github.com/unskew/unskew/proto
            - github.com/unskew/unskew/workflow
            - github.com/unskew/unskew/join
            - github.com/unskew/unskew/profiler
            - github.com/unskew/unskew/registry
            - github.com/unskew/unskew/advisor
            - github.com/unskew/unskew/rewrite
            - github.com/unskew/unskew/source
            - github.com/unskew/unskew/plan
            - github.com/unskew/unskew/spark
            - github.com/unskew/unskew/stats
            - github.com/unskew/unskew/sketch
            - github.com/unskew/unskew/schema
            - github.com/unskew/unskew/internal
          deny: *module
        workflow:
          files: ["${config-path}/workflow/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/unskew/unskew/workflow
            - github.com/unskew/unskew/join
            - github.com/unskew/unskew/profiler
            - github.com/unskew/unskew/registry
            - github.com/unskew/unskew/advisor
            - github.com/unskew/unskew/rewrite
            - github.com/unskew/unskew/source
            - github.com/unskew/unskew/plan
            - github.com/unskew/unskew/spark
            - github.com/unskew/unskew/stats
            - github.com/unskew/unskew/sketch
            - github.com/unskew/unskew/schema
            - github.com/unskew/unskew/internal
          deny: *module
        join:
          files: ["${config-path}/join/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/unskew/unskew/join
            - github.com/unskew/unskew/profiler
            - github.com/unskew/unskew/registry
            - github.com/unskew/unskew/advisor
            - github.com/unskew/unskew/rewrite
            - github.com/unskew/unskew/source
            - github.com/unskew/unskew/plan
            - github.com/unskew/unskew/spark
            - github.com/unskew/unskew/stats
            - github.com/unskew/unskew/sketch
            - github.com/unskew/unskew/schema
            - github.com/unskew/unskew/internal
          deny: *module
        profiler:
          files: ["${config-path}/profiler/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/unskew/unskew/profiler
            - github.com/unskew/unskew/registry
            - github.com/unskew/unskew/advisor
            - github.com/unskew/unskew/rewrite
            - github.com/unskew/unskew/source
            - github.com/unskew/unskew/plan
            - github.com/unskew/unskew/spark
            - github.com/unskew/unskew/stats
            - github.com/unskew/unskew/sketch
            - github.com/unskew/unskew/schema
            - github.com/unskew/unskew/internal
          deny: *module
        registry:
          files: ["${config-path}/registry/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/unskew/unskew/registry
            - github.com/unskew/unskew/advisor
            - github.com/unskew/unskew/rewrite
            - github.com/unskew/unskew/source
            - github.com/unskew/unskew/plan
            - github.com/unskew/unskew/spark
            - github.com/unskew/unskew/stats
            - github.com/unskew/unskew/sketch
            - github.com/unskew/unskew/schema
            - github.com/unskew/unskew/internal
          deny: *module
        advisor:
          files: ["${config-path}/advisor/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/unskew/unskew/advisor
            - github.com/unskew/unskew/rewrite
            - github.com/unskew/unskew/source
            - github.com/unskew/unskew/plan
            - github.com/unskew/unskew/spark
            - github.com/unskew/unskew/stats
            - github.com/unskew/unskew/sketch
            - github.com/unskew/unskew/schema
            - github.com/unskew/unskew/internal
          deny: *module
        rewrite:
          files: ["${config-path}/rewrite/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/unskew/unskew/rewrite
            - github.com/unskew/unskew/source
            - github.com/unskew/unskew/plan
            - github.com/unskew/unskew/spark
            - github.com/unskew/unskew/stats
            - github.com/unskew/unskew/sketch
            - github.com/unskew/unskew/schema
            - github.com/unskew/unskew/internal
          deny: *module
        source:
          files: ["${config-path}/source/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/unskew/unskew/source
            - github.com/unskew/unskew/plan
            - github.com/unskew/unskew/spark
            - github.com/unskew/unskew/stats
            - github.com/unskew/unskew/sketch
            - github.com/unskew/unskew/schema
            - github.com/unskew/unskew/internal
          deny: *module
        plan:
          files: ["${config-path}/plan/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/unskew/unskew/plan
            - github.com/unskew/unskew/spark
            - github.com/unskew/unskew/stats
            - github.com/unskew/unskew/sketch
            - github.com/unskew/unskew/schema
            - github.com/unskew/unskew/internal
          deny: *module
        spark:
          files: ["${config-path}/spark/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/unskew/unskew/spark
            - github.com/unskew/unskew/stats
            - github.com/unskew/unskew/sketch
            - github.com/unskew/unskew/schema
            - github.com/unskew/unskew/internal
          deny: *module
        stats:
          files: ["${config-path}/stats/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/unskew/unskew/stats
            - github.com/unskew/unskew/sketch
            - github.com/unskew/unskew/schema
            - github.com/unskew/unskew/internal
          deny: *module
        sketch:
          files: ["${config-path}/sketch/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/unskew/unskew/sketch
            - github.com/unskew/unskew/schema
            - github.com/unskew/unskew/internal
          deny: *module
        schema:
          files: ["${config-path}/schema/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/unskew/unskew/schema
            - github.com/unskew/unskew/internal
          deny: *module
        internal:
          files: ["${config-path}/internal/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/unskew/unskew/internal
          deny: *module
        bbolt:
          files: ["!${config-path}/registry/**", "!$test"]
          deny:
            - pkg: go.etcd.io/bbolt
        engines:
          files: ["!${config-path}/internal/**", "!$test"]
          deny:
            - pkg: github.com/duckdb/duckdb-go
            - pkg: github.com/apache/spark-connect-go
  exclusions:
    presets: [std-error-handling]
    rules:
      # Only io.EOF itself is a clean end. A wrapped one is a truncated stream.
      - linters: [errorlint]
        source: "[=!]= io\\.EOF"
formatters:
  enable: [gofmt]
