// Calls during which stacks move, goroutines change threads, and panics unwind. It prints what
// timed.h does.
package main

import (
	"fmt"
	"runtime"
	"sync"
	"time"
	_ "unsafe"
)

//go:linkname now runtime.nanotime
func now() int64

type marks struct{ first, last int64 }

func timed(name string, call func(*marks)) {
	var m marks
	before := now()
	call(&m)
	fmt.Println(name, before, m.first, m.last, now())
}

//go:noinline
func grow(depth int, m *marks) {
	var room [300]byte
	m.first = now()
	if depth > 0 {
		timed("main.grow", func(inner *marks) { grow(depth-1, inner) })
	} else {
		time.Sleep(time.Millisecond)
		runtime.GC()
	}
	runtime.KeepAlive(&room)
	m.last = now()
}

// The innermost panics, and the call at depth 40 recovers.
//
//go:noinline
func fail(depth int, m *marks) {
	m.first = now()
	if depth == 40 {
		defer func() {
			recover()
			m.last = now()
		}()
	}
	if depth == 0 {
		panic("failed")
	}
	fail(depth-1, &marks{})
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 8; i++ {
		group.Add(1)
		go func() {
			timed("main.grow", func(m *marks) { grow(50, m) })
			timed("main.fail", func(m *marks) { fail(40, m) })
			group.Done()
		}()
	}
	group.Wait()
}
