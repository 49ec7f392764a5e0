// Each of the ways in which Go leaves a goroutine's stack, chosen by the first argument.
package main

// void spin_in_c(void);
// void call_back(void);
import "C"

import (
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

type node struct {
	next  *node
	words [6]int
}

var sink int

//go:noinline
func leaf(n int) int {
	sum := 0
	for i := 0; i < n; i++ {
		sum += i ^ sum
	}
	return sum
}

//export calledBack
func calledBack() { sink += leaf(1000000) }

//go:noinline
func inC() { C.spin_in_c() }

//go:noinline
func throughC() { C.call_back() }

//go:noinline
func collect() {
	var list *node
	for i := 0; i < 100000; i++ {
		list = &node{next: list}
	}
	runtime.GC()
	runtime.KeepAlive(list)
}

//go:noinline
func readClock() {
	for i := 0; i < 10000; i++ {
		sink += time.Now().Nanosecond()
	}
}

//go:noinline
func signalSelf() {
	for i := 0; i < 100; i++ {
		_ = syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGUSR1)
	}
}

//go:noinline
func descend(depth int) int {
	var padding [512]int
	padding[depth] = depth
	if depth == 0 {
		return leaf(1000000)
	}
	return descend(depth-1) + padding[sink&1]
}

//go:noinline
func deep() { sink += descend(40) }

func main() {
	work := map[string]func(){
		"c": inC, "callback": throughC, "gc": collect, "clock": readClock,
		"signal": signalSelf, "deep": deep,
	}[os.Args[1]]
	signal.Notify(make(chan os.Signal, 1), syscall.SIGUSR1)
	for used := new(syscall.Rusage); used.Utime.Nano()+used.Stime.Nano() < 3e8; {
		work()
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, used)
	}
}
