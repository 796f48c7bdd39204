package dashboard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"replicator/internal/node/localmesh/meshtest"
)

// The widths of a laptop and of a phone.
const wide, narrow = 1280, 375

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, meshtest.Patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// eval returns the value of a JavaScript expression or promise. Each %s in it is an argument as JSON.
func eval[T any](b *tab, expression string, args ...any) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, meshtest.Patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](script(expression, args), chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatalf("%s: %v", script(expression, args), err)
	}
	return value
}

func script(expression string, args []any) string {
	for _, arg := range args {
		text, _ := json.Marshal(arg)
		expression = strings.Replace(expression, "%s", strings.ReplaceAll(string(text), "%", `\u0025`), 1)
	}
	return expression
}

// until waits for a JavaScript expression to be truthy.
func (b *tab) until(expression string, args ...any) {
	b.t.Helper()
	meshtest.Eventually(b.t, func() error {
		// The page looks for a while by itself, which spares the round trips.
		shown := eval[string](b, `(async () => {
			for (let i = 0; i < 20; i++) {
				if (`+expression+`) return "";
				await new Promise((go) => setTimeout(go, 25));
			}
			return "\n" + document.body.innerText;
		})()`, args...)
		if shown != "" {
			return fmt.Errorf("not %s; the page shows:%.3000s", script(expression, args), shown)
		}
		return nil
	})
}

// matching is the first visible element for a selector whose text has a given part, with any run of white space taken as one space.
const matching = `[...document.querySelectorAll(%s)].find((e) => e.checkVisibility() && (e.innerText ?? e.textContent).replace(/\s+/g, " ").includes(%s))`

// see waits until an element for the selector shows the text, which may be empty.
func (b *tab) see(selector, text string) {
	b.t.Helper()
	b.until(matching, selector, text)
}

// miss waits until none does.
func (b *tab) miss(selector, text string) {
	b.t.Helper()
	b.until("!"+matching, selector, text)
}

func (b *tab) count(selector string) int {
	b.t.Helper()
	return eval[int](b, `document.querySelectorAll(%s).length`, selector)
}

// click waits for such an element, and clicks it in the same turn, so that no update can move it away meanwhile.
func (b *tab) click(selector, text string) {
	b.t.Helper()
	b.until(`((e) => e && (e.focus(), e.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true})), true))(`+matching+`)`, selector, text)
}

// fill types text over what a field holds.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.until(`((e) => e && (e.focus(), e.select(), true))(`+matching+`)`, selector, "")
	b.press("\b" + text)
}

// press sends keys, such as "\t" and "\r", to what has the focus.
func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) visit(fragment string) {
	b.t.Helper()
	eval[string](b, `location.hash = %s`, fragment)
}

func (b *tab) signIn(token string) {
	b.t.Helper()
	b.fill("#token", token)
	b.press("\r")
}

// shoot fails the test if the page is wider than a phone. With -screenshots it also saves four pictures.
func (b *tab) shoot(name string) {
	b.t.Helper()
	for _, size := range []struct {
		name  string
		width int64
	}{{"narrow", narrow}, {"wide", wide}} {
		b.do(chromedp.EmulateViewport(size.width, 800))
		if over := eval[int](b, `document.documentElement.scrollWidth - document.documentElement.clientWidth`); over > 0 {
			b.t.Errorf("%s scrolls sideways by %d px in a window of %d px", name, over, size.width)
		}
		if *screenshots != "" {
			b.save(name+"-"+size.name, "dark")
			b.save(name+"-"+size.name, "light")
		}
	}
}

func (b *tab) save(name, scheme string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	if _, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, media); err != nil {
		b.t.Fatal(err)
	}
	picture, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
	if err == nil {
		err = os.MkdirAll(*screenshots, 0o750)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), picture, 0o600)
	}
	if err != nil {
		b.t.Fatal(err)
	}
}
