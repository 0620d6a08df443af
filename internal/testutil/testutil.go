// Package testutil provides the helpers that the tests of several packages share.
//
//	data := testutil.Must(os.ReadFile(path))
//	testutil.RequireNoError(t, os.Remove(path))
package testutil

import "testing"

// Must returns value, and panics if err is not nil.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// RequireNoError calls t.Fatal if err is not nil.
func RequireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
