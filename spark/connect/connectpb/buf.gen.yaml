# The paths are relative to the repository's root, where tools/generate runs buf.
version: v2
inputs:
  - directory: spark/connect/connectpb
plugins:
  - local: [go, run, google.golang.org/protobuf/cmd/protoc-gen-go]
    out: spark/connect/connectpb
    opt: paths=source_relative
  - local: [go, tool, -modfile=tools/go.mod, protoc-gen-go-grpc]
    out: spark/connect/connectpb
    opt: paths=source_relative
