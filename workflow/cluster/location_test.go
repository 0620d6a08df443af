package cluster_test

import (
	"testing"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/workflow/access"
	"github.com/unskew/unskew/workflow/cluster"
)

func TestClusterConfinesCallersToAllowedLocations(t *testing.T) {
	root := t.TempDir()
	serverRoots := testutil.Must(source.NewRoots([]string{root}, nil))
	config := cluster.Config{Address: "sc://127.0.0.1", Allow: []string{"table:sales.", "hdfs://namenode/data"}}
	sparkCluster := testutil.Must(cluster.New(config, serverRoots, nil)) // cluster.New opens no connection
	admin := &access.Caller{Roots: serverRoots}
	team := &access.Caller{Name: "team", TablePrefix: "sales.eu_", Roots: testutil.Must(source.NewRoots(nil, nil))}
	for _, test := range []struct {
		caller   *access.Caller
		location string
		// name is the expected table name, or empty if an error with code is expected.
		name string
		code errcode.Code
	}{
		{caller: admin, location: "table:SALES.orders", name: "SALES.orders"},
		{caller: admin, location: "hdfs://namenode/data/orders.parquet", name: "orders"},
		{caller: admin, location: "orders.csv", name: "orders"},
		{caller: admin, location: "table:hr.payroll", code: errcode.Denied},
		{caller: admin, location: "hdfs://namenode/database", code: errcode.Denied},
		{caller: admin, location: "hdfs://namenode/data/../secret", code: errcode.Invalid},
		{caller: admin, location: "table:parquet./etc", code: errcode.Invalid},
		{caller: team, location: "table:sales.eu_orders", name: "sales.eu_orders"},
		{caller: team, location: "table:sales.us_orders", code: errcode.Denied},
		{caller: team, location: "hdfs://namenode/data/orders.parquet", code: errcode.Denied},
	} {
		name, err := sparkCluster.DeriveTableName(test.caller, test.location)
		if name != test.name || test.name == "" && errcode.ClassifyError(err) != test.code {
			t.Errorf("%s for %q: the name is %q and the error is %v", test.location, test.caller.Name, name, err)
		}
	}
}
