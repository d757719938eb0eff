// Works on the runtime's system stack, or in a plain loop: system_stack callers|allocate|loop.
package main

import (
	"os"
	"runtime"
	"time"
)

var kept [][]byte
var sum uint64

//go:noinline
func callers() {
	runtime.Callers(0, make([]uintptr, 16))
}

//go:noinline
func allocate() {
	kept = append(kept[:len(kept)%256], make([]byte, 40000))
}

//go:noinline
func loop() {
	for i := uint64(0); i < 20000; i++ {
		sum = sum*33 + i
	}
}

func main() {
	work := map[string]func(){"callers": callers, "allocate": allocate, "loop": loop}[os.Args[1]]
	for start := time.Now(); time.Since(start) < 400*time.Millisecond; {
		for i := 0; i < 100; i++ {
			work()
		}
	}
}
