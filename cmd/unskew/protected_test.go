package main

import (
	"os"
	"testing"

	"github.com/unskew/unskew/internal/testutil"
)

func TestServerDeniesAccessToProtectedFiles(t *testing.T) {
	s := newSession(t)
	s.writeFile("data/orders.csv", "k\na\n")
	s.writeFile("data/secret.csv", "s3cret")
	s.writeFile("data/config.csv", "tokens: [{name: admin, access: read-write, secretFile: data/secret.csv}]\n")
	testutil.Must(0, os.Link("data/secret.csv", "data/hard-link.csv"))
	testutil.Must(0, os.Symlink("config.csv", "data/link.csv"))
	server := startServer(t, "--db", "data/store.parquet", "--config", "data/config.csv", "--data-root", "data")
	s.env["UNSKEW_SERVER"] = server.addresses.GRPC
	s.env["UNSKEW_TOKEN"] = "s3cret"
	s.mustRunCommand("profile", "data/orders.csv")
	for _, path := range splitArgs("data/store.parquet data/config.csv data/secret.csv data/hard-link.csv data/link.csv") {
		s.assertCommandFails(5, "cannot be read or replaced", "profile", path, "--format", "csv", "--header=false")
	}
	s.assertCommandFails(5, "cannot be read or replaced", splitArgs("profile data/c*.csv --name t --header=false")...)
	for _, path := range splitArgs("data/store.parquet data/config.csv data/secret.csv") {
		s.assertCommandFails(5, "cannot be read or replaced", "join", "data/orders.csv", "data/orders.csv", "--on", "k", "--out", path, "--overwrite")
	}
}
