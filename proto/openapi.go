// Package proto contains the API's .proto files and embeds its OpenAPI document. The
// generated Go code is in unskew/v1.
package proto

import _ "embed"

// OpenAPI is the content of openapi.json, the OpenAPI document of the REST routes.
//
//go:embed openapi.json
var OpenAPI string
