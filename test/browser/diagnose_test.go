//go:build integration

package browser_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/unskew/unskew/spark/eventlog/logtest"
	"github.com/unskew/unskew/test/command"
)

func TestDiagnoseDroppedLog(t *testing.T) {
	const hotKey = "<img src=x onerror=alert(1)>"
	root, directory := t.TempDir(), t.TempDir()
	writeFile(t, root, "orders.csv", "k\n"+strings.Repeat(hotKey+"\n", 9000)+strings.Repeat("cold\n", 100))
	writeFile(t, root, "customers.csv", "k\n"+hotKey+"\ncold\n")
	log := logtest.New().StartQuery(logtest.JoinPlan("hdfs://prod/lake")).RunStage(14, logtest.NewSkewedTasks(200)...).End().String()
	middle := strings.Index(log, `{"Event":"SparkListenerTaskEnd"`)
	files := []string{writeFile(t, directory, "events_1_app", log[:middle]), writeFile(t, directory, "events_2_app", log[middle:])}

	p := newPage(t, "status of 400")
	p.runActions(chromedp.Navigate(command.StartServer(t, "serve", "--data-root", root).URL + "/#/diagnose"))
	p.waitForText("Drop a Spark event log")
	p.runActions(chromedp.SetUploadFiles(`//input[@type="file"]`, files))
	p.waitForText("Key skew", "Stage 14 lost", "To name the hot keys in PySpark")
	p.typeText("[name=mapPath]", "hdfs://prod/lake=.\r")
	p.waitForText(hotKey, "98.9%", "Spark SQL")
	p.assertLayout("diagnose")

	p.evaluateScript(dropTableScript)
	p.waitForText("not a Spark event log")

	writeFile(t, root, "app-1", log)
	writeFile(t, root, "app-2", logtest.New().End().String())
	p.typeText("[name=log]", ".\r")
	p.activateControl("app-2")
	p.waitForText("There is nothing to fix.")
}

// dropTableScript drops a CSV file on the window.
const dropTableScript = `(() => {
	const dataTransfer = new DataTransfer();
	dataTransfer.items.add(new File(["k\n1\n"], "table.csv"));
	dispatchEvent(new DragEvent("drop", { dataTransfer }));
})()`
