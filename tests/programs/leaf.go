// Spins in a function that has no frame, so that frame pointers would skip its caller.
package main

//go:noinline
func leaf(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += i % 7
	}
	return sum
}

//go:noinline
func caller() int { return leaf(40000000) + 1 }

func main() { println(caller()) }
