//go:build !amd64

package simd

var assembly map[key]Kernel
