// Package seccomp builds and installs the filters with which Linux limits a process's system calls.
// On other systems it is empty.
package seccomp
