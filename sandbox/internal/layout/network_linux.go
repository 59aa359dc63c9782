package layout

import (
	"os"
	"path/filepath"

	"github.com/study-tool/study/sandbox"
)

const certificates = "/run/study/ca-certificates.crt"

// addNetwork names loopback or, on the host's network, lends the container the
// host's name service and certificate authorities.
func (l *Layout) addNetwork(spec *sandbox.Spec, dir string) {
	l.Mounts = append(l.Mounts, bind(filepath.Join(dir, "hostname"), "/etc/hostname", "ro"))
	for _, name := range []string{"hosts", "resolv.conf"} {
		source := filepath.Join(dir, name)
		if spec.HostNetwork {
			source = firstFile("/etc/"+name, source)
		}
		l.Mounts = append(l.Mounts, bind(source, "/etc/"+name, "ro"))
	}
	if !spec.HostNetwork {
		return
	}
	bundle := firstFile(os.Getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt",
		"/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem")
	if bundle == "" {
		return
	}
	l.Mounts = append(l.Mounts, bind(bundle, certificates, "ro"))
	for _, name := range []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"} {
		if _, set := spec.Env[name]; !set {
			l.Env[name] = certificates
		}
	}
}

func firstFile(names ...string) string {
	for _, name := range names {
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
			if resolved, err := hostPath(name, name); err == nil {
				return resolved
			}
		}
	}
	return ""
}
