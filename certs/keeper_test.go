package certs

import (
	"bytes"
	"crypto/x509"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/penstock-dev/penstock/config"
	"github.com/penstock-dev/penstock/test/rig"
)

func TestReplicasAgreeOnOneCAAndRotateWithOverlap(t *testing.T) {
	c := rig.NewCluster(t)
	c.Install(t, "--mode", "gate")
	now := time.Now()
	keepers := make([]*Keeper, 5)
	for i := range keepers {
		keepers[i] = NewKeeper(c.Core, config.Namespace, config.Name)
		keepers[i].now = func() time.Time { return now }
	}
	// race lets every replica take a step at once, again and again until none has lost a race.
	race := func() {
		var running sync.WaitGroup
		for _, k := range keepers {
			running.Go(func() {
				var err error
				for range 20 {
					if _, err = k.sync(t.Context()); err == nil {
						return
					}
				}
				t.Error(err)
			})
		}
		running.Wait()
	}
	// expect checks that the bundle has so many CAs and trusts every replica, and gives their one issuer.
	expect := func(authorities int) (issuer string) {
		t.Helper()
		configuration, err := c.Core.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(t.Context(), config.Name, metav1.GetOptions{})
		rig.Must(t, err)
		for _, webhook := range configuration.Webhooks {
			if got := bytes.Count(webhook.ClientConfig.CABundle, []byte("BEGIN")); got != authorities {
				t.Fatalf("the bundle has %d CAs, want %d", got, authorities)
			}
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(webhook.ClientConfig.CABundle)
			for _, k := range keepers {
				leaf, err := k.GetCertificate(nil)
				rig.Must(t, err)
				chains, err := leaf.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "127.0.0.1", CurrentTime: now})
				rig.Must(t, err)
				if serial := chains[0][1].SerialNumber.String(); issuer != "" && serial != issuer {
					t.Fatal("the replicas have different CAs")
				} else {
					issuer = serial
				}
			}
		}
		return issuer
	}
	after := func(d time.Duration) { now = now.Add(d); race() }

	race()
	if _, err := keepers[0].GetCertificate(nil); err == nil {
		t.Fatal("a certificate is served before the API server can have loaded its CA")
	}
	after(readyAfter)
	first := expect(1)
	after(caLifetime*2/3 - 24*time.Hour) // long past the first serving certificate
	expect(1)
	after(48 * time.Hour)
	if expect(2) != first {
		t.Fatal("the replicas switched before the new CA was trusted")
	}
	after(switchAfter)
	second := expect(2)
	after(overlap)
	if second == first || expect(1) != second {
		t.Fatal("the CA did not rotate")
	}
}
