//go:build race && (amd64 || arm64)

package interpreter

const hasRaceDetector = true
