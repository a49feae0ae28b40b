package sandbox

import (
	"net"
	"os"
	"strconv"
	"strings"
)

// FreePorts returns n distinct loopback ports that were free a moment ago.
func FreePorts(n int) ([]int, error) {
	var ports []int
	for range n {
		l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, err
		}
		defer l.Close()
		ports = append(ports, l.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// uniquePath reserves a file in dir whose name starts with prefix.
func uniquePath(dir, prefix, extension string) (string, error) {
	f, err := os.CreateTemp(dir, strings.NewReplacer("/", "-", ":", "-").Replace(prefix)+"-*"+extension)
	if err != nil {
		return "", err
	}
	return f.Name(), f.Close()
}
