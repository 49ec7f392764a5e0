package main

import "example.com/app/internal/records"

func main() {
	for i := 0; i < 10; i++ {
		records.Build(10000)
	}
}
