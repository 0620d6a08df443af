//go:build integration

package browser_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/unskew/unskew/test/command"
)

var screenshotDirectory = flag.String("screenshots", "", "the directory in which to save a screenshot of each view")

func TestMain(m *testing.M) { command.RunTests(m) }

// page is a tab of headless Chromium. Any console message fails the test, unless it contains
// one of newPage's allowedMessages.
type page struct {
	testing.TB
	ctx context.Context
}

func newPage(t testing.TB, allowedMessages ...string) *page {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var console sync.WaitGroup
	messages := chromedp.Console(ctx)
	console.Go(func() {
		for message, err := range messages {
			isAllowed := err != nil || message.Type == "debug" // Chromium logs browser-generated hints at debug level
			for _, text := range allowedMessages {
				isAllowed = isAllowed || strings.Contains(message.Text, text)
			}
			// The test's context is cancelled before its cleanup stops the server, which fails pending requests.
			if !isAllowed && t.Context().Err() == nil {
				t.Errorf("console: %s %s", message.Text, message.URL)
			}
		}
	})
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx)
		closeTab()
		stop()
		console.Wait()
	})
	p := &page{TB: t, ctx: ctx}
	p.runActions(chromedp.EmulateViewport(1200, 760))
	return p
}

func (p *page) runActions(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, time.Minute)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		p.Fatalf("%v; page text:\n%s", err, p.evaluateScript("document.body.innerText"))
	}
}

func (p *page) evaluateScript(expression string) string {
	p.Helper()
	text, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		p.Fatalf("%s: %v", expression, err)
	}
	return text
}

func (p *page) waitUntil(condition string) {
	p.Helper()
	for deadline := time.Now().Add(time.Minute); p.evaluateScript("Boolean("+condition+")") != "true"; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatalf("timed out waiting for %s; page text:\n%s", condition, p.evaluateScript("document.body.innerText"))
		}
	}
}

// waitForText waits until document.body.innerText contains each of texts.
func (p *page) waitForText(texts ...string) {
	p.Helper()
	for _, text := range texts {
		p.waitUntil(fmt.Sprintf("document.body.innerText.includes(%q)", text))
	}
}

// activateControl focuses the link, button or summary whose text contains label, and presses
// Enter.
func (p *page) activateControl(label string) {
	p.Helper()
	control := fmt.Sprintf(`[...document.querySelectorAll("a, button, summary")].find(e => e.innerText.includes(%q))`, label)
	p.waitUntil(control)
	p.evaluateScript(control + ".focus()")
	p.runActions(chromedp.KeyEvent("\r"))
}

func (p *page) typeText(field, text string) {
	p.Helper()
	p.waitUntil(fmt.Sprintf("document.querySelector(%q)", field))
	p.evaluateScript(fmt.Sprintf("document.querySelector(%q).focus()", field))
	p.evaluateScript("document.activeElement.select?.()")
	p.runActions(chromedp.KeyEvent(text))
}

// assertLayout checks that the page has no horizontal overflow at viewport widths of 380 and
// 1200 pixels. With -screenshots, it also saves a screenshot of each viewport, with name as
// the file name prefix.
func (p *page) assertLayout(name string) {
	p.Helper()
	for _, viewport := range []struct {
		name, scheme string
		width        int64
	}{{"narrow", "dark", 380}, {"dark", "dark", 1200}, {"light", "light", 1200}} {
		media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: viewport.scheme}}}
		if _, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, media); err != nil {
			p.Fatal(err)
		}
		p.runActions(chromedp.EmulateViewport(viewport.width, 760))
		p.waitUntil(`[...document.querySelectorAll(".chart")].every(e => Math.abs(e.querySelector("canvas")?.clientWidth - e.clientWidth) < 2)`)
		if overflows := p.evaluateScript("document.documentElement.scrollWidth > innerWidth"); overflows != "false" {
			p.Errorf("%s is wider than a window of %d", name, viewport.width)
		}
		if *screenshotDirectory == "" {
			continue
		}
		screenshot, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
		if err == nil {
			err = os.WriteFile(filepath.Join(*screenshotDirectory, name+"-"+viewport.name+".png"), screenshot, 0o600)
		}
		if err != nil {
			p.Fatal(err)
		}
	}
}
