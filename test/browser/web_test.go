//go:build integration

// Package browser_test tests the web page in headless Chromium.
package browser_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/unskew/unskew/test/command"
)

func writeFile(t testing.TB, directory, name, content string) string {
	path := filepath.Join(directory, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// writeTables writes two CSV files, named after orders and customers, with the key column
// named column, and returns their paths. The key equals hot in 900 of the 1,000 orders.
func writeTables(t testing.TB, orders, customers, column, hot string) []string {
	facts, dimension := "order_id,"+column+"\n", column+",name\n"+hot+",Hot\n"
	for i := range 1000 {
		if i%10 > 0 {
			facts += fmt.Sprintf("%d,%s\n", i, hot)
			continue
		}
		facts += fmt.Sprintf("%d,c%d\n", i, i)
		dimension += fmt.Sprintf("c%d,Cold %[1]d\n", i)
	}
	directory := t.TempDir()
	return []string{writeFile(t, directory, orders+".csv", facts), writeFile(t, directory, customers+".csv", dimension)}
}

// runUploadAndJoin passes orders, customers, column and hot to writeTables, and uploads both
// files. It then opens the key view, requests advice, runs the join and returns the page.
func runUploadAndJoin(t *testing.T, orders, customers, column, hot string) *page {
	root := t.TempDir()
	p := newPage(t)
	p.runActions(chromedp.Navigate(command.StartServer(t, "serve", "--data-root", root).URL))
	p.waitForText("See the skew in your joins")
	p.assertLayout("first-visit")
	p.runActions(chromedp.SetUploadFiles(`//input[@type="file"]`, writeTables(t, orders, customers, column, hot)))
	p.waitForText(orders+".csv: 1,000 rows", customers+".csv: 101 rows", "4 keys, worst first")
	if first := p.evaluateScript(`document.querySelector("tbody a").innerText`); first != orders+" "+column {
		t.Errorf("the worst key is %q", first)
	}

	p.activateControl(orders + " " + column)
	p.waitForText("Hot keys", hot, "90%", "exact")
	p.activateControl("Advise on a join")
	p.typeText("[name=right]", customers)
	p.activateControl("Spark settings")
	p.typeText("[name=strategy]", "salt")
	p.typeText("[name=on]", column+"\r")
	p.waitForText("How it was decided", "Spark SQL", hot)
	p.typeText("[name=out]", "joined.csv\r")
	p.waitForText("Verified", "1,000 rows in", "Salts used")
	if joined, err := os.ReadFile(filepath.Join(root, "joined.csv")); strings.Count(string(joined), ",Hot\n") != 900 {
		t.Errorf("the output is missing the hot key's rows: %v", err)
	}

	p.runActions(chromedp.Reload()) // the URL fragment contains all advice request parameters, so they survive a reload
	p.waitForText("How it was decided", hot)
	return p
}

func TestUploadAdviseAndJoin(t *testing.T) {
	p := runUploadAndJoin(t, "orders", "customers", "customer_id", "CUST1")
	p.activateControl("Jobs")
	p.waitForText("Succeeded")
}

func TestUploadWithoutDataRootProfilesFile(t *testing.T) {
	p := newPage(t, "status of 4") // without a data root, the first upload (keep=true) returns HTTP 403
	p.runActions(chromedp.Navigate(command.StartServer(t, "serve").URL))
	p.waitForText("See the skew in your joins")
	p.runActions(chromedp.SetUploadFiles(`//input[@type="file"]`, []string{writeFile(t, t.TempDir(), "orders.csv", "k\na\na\n")}))
	p.waitForText("orders.csv: 2 rows", "The file was not kept")
}

func TestTableListMarksObsoleteKey(t *testing.T) {
	root := t.TempDir()
	server := command.StartServer(t, "serve", "--data-root", root)
	for _, key := range []string{"earlier", "later"} {
		command.RunCommand(t, new(any), "profile", writeFile(t, root, key+".csv", key+"\na\na\n"), "--name", "orders", "--server", server.GRPC)
	}
	p := newPage(t)
	p.runActions(chromedp.Navigate(server.URL))
	p.waitForText("orders earlier Obsolete", "orders later")
	p.assertLayout("obsolete-key")
	if badgeCount := p.evaluateScript(`document.querySelectorAll("tbody .badge.warm").length`); badgeCount != "1" {
		t.Errorf("%s keys are marked, expected 1", badgeCount)
	}
}

func TestEscapesMarkupInNames(t *testing.T) {
	const hot = "<script>window.ran=1</script>"
	p := runUploadAndJoin(t, "<img src=x onerror=ran=1>", "<b>&amp;#?%41", "<i>key", hot)
	for _, view := range []string{"Jobs", "Tables"} {
		p.activateControl(view)
		p.waitForText("<img src=x onerror=ran=1>")
		if found := p.evaluateScript(`window.ran ?? document.querySelector("main :is(img, b, i, script)")`); found != "null" {
			t.Errorf("%s rendered a name as HTML: %s", view, found)
		}
	}
	reply, err := http.Get(p.evaluateScript("location.origin"))
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	policy := reply.Header.Get("Content-Security-Policy")
	if !strings.Contains(policy, "default-src 'none'; script-src 'self';") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
}

func TestPromptsForToken(t *testing.T) {
	const secret = "0123456789abcdef0123456789abcdef"
	p := newPage(t, "status of 401")
	p.runActions(chromedp.Navigate(command.StartServer(t, "serve", "--token", secret).URL + "#/jobs"))
	p.waitForText("requires a token")
	p.typeText("[name=token]", "wrong\r")
	p.waitForText("not accepted")
	p.assertLayout("token")
	p.typeText("[name=token]", secret+"\r")
	p.waitForText("Jobs and schedules")
}

func TestRendersEveryViewOfDemo(t *testing.T) {
	server := command.StartServer(t, "demo", "--serve")
	command.RunCommand(t, new(any), "schedule", "set", "nightly-customers", "customers.csv", "--key", "customer_id", "--cron", "0 2 * * *", "--server", server.GRPC)
	command.RunCommand(t, new(any), "schedule", "set", "hourly-returns", "returns.csv", "--key", "customer_id", "--every", "1h", "--server", server.GRPC)
	p := newPage(t)
	p.runActions(chromedp.Navigate(server.URL))
	p.waitForText("worst first")
	p.assertLayout("tables")
	p.typeText("[type=search]", "ORD")
	p.waitForText("1 key, worst first")
	p.activateControl("orders customer_id")
	p.waitForText("CUST000001", "Since revision", "On disk")
	p.assertLayout("key")

	p.evaluateScript(`location.hash = "/advice?left=orders&right=customers&on=customer_id&type=left&then=group-by&strategy=salt&leftScale=20"`)
	p.waitForText("Rows in each shuffle partition")
	p.activateControl("Copy")
	p.waitUntil(`/Copied|Selected/.test(document.body.innerText)`)
	p.activateControl("Run the join")
	p.waitForText("Verified", "2,000,000 rows in")
	p.assertLayout("advice")

	p.activateControl("Jobs")
	p.waitForText("nightly-customers", "Failing", "no such file")
	p.assertLayout("jobs")
	p.activateControl("join orders with customers")
	p.waitForText("Verified")
	p.assertLayout("job")
}

// BenchmarkLoadAndSearchTableList measures the time to load the tables view with 2,000 keys
// and filter it to 119 with the search box.
func BenchmarkLoadAndSearchTableList(b *testing.B) {
	server := command.StartServer(b, "serve")
	var header, row []string
	for i := range 100 {
		header = append(header, fmt.Sprint("column_", i))
		row = append(row, fmt.Sprint(i))
	}
	file := writeFile(b, b.TempDir(), "wide.csv", strings.Join(header, ",")+"\n"+strings.Repeat(strings.Join(row, ",")+"\n", 10))
	for i := range 20 {
		command.RunCommand(b, new(any), "profile", file, "--upload", "--name", fmt.Sprint("table_", i), "--server", server.GRPC)
	}
	p := newPage(b)
	for b.Loop() {
		p.runActions(chromedp.Navigate("about:blank"), chromedp.Navigate(server.URL))
		p.waitForText("2,000 keys")
		p.typeText("[type=search]", "_17")
		p.waitForText("119 keys")
	}
}
