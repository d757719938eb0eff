// Spends its time in C, which runs on another stack than the goroutine that called it.
package main

/*
static volatile long sink;
__attribute__((noinline)) void c_leaf(void) { for (long i = 0; i < 1000000; i++) sink += i; }
__attribute__((noinline)) void c_entry(void) { c_leaf(); sink++; }
*/
import "C"

//go:noinline
func viaC() {
	C.c_entry()
}

func main() {
	for i := 0; i < 150; i++ {
		viaC()
	}
}
